"""Published source trees, as their authors released them, from Debian and the package index."""

import subprocess
from pathlib import PurePosixPath

from buildtool.base.errors import TransferError
from buildtool.inputs import download, index
from buildtool.inputs.unpack import unpack

# Debian 12's copies of the upstream archives, by their paths in its pool.
DEBIAN = {
    "brotli-1.0.9": (
        "b/brotli/brotli_1.0.9.orig.tar.gz",
        "f9e8d81d0405ba66d181529af42a3354f838c939095ff99930da6aa9cdf6fe46",
    ),
    "dav1d-1.0.0": (
        "d/dav1d/dav1d_1.0.0.orig.tar.xz",
        "51737db7e4897e599684f873a4725176dd3c779e639411d7c4fce134bb5ebb82",
    ),
    "file-5.44": (
        "f/file/file_5.44.orig.tar.gz",
        "3751c7fba8dbc831cb8d7cc8aff21035459b8ce5155ef8b0880a27d028475f3b",
    ),
    "fribidi-1.0.8": (
        "f/fribidi/fribidi_1.0.8.orig.tar.bz2",
        "94c7b68d86ad2a9613b4dcffe7bbeb03523d63b5b37918bdf2e4ef34195c1e6c",
    ),
    "libffi-3.4.4": (
        "libf/libffi/libffi_3.4.4.orig.tar.gz",
        "d66c56ad259a82cf2a9dfc408b32bf5da52371500b84745f7fb8b645712df676",
    ),
    "libisal-2.30.0": (
        "libi/libisal/libisal_2.30.0.orig.tar.xz",
        "f363f1be3d657d5676cef5253ee2233e60116e2fa9c9de86881185bf81e0e4b8",
    ),
    "libpng-1.6.39": (
        "libp/libpng1.6/libpng1.6_1.6.39.orig.tar.gz",
        "a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441",
    ),
    "libsvm-3.24": (
        "libs/libsvm/libsvm_3.24+ds.orig.tar.xz",
        "fd8fbf3179765dfcfdf949184b4b2c3c1a3a03834549ce48d42cd0269858f8c3",
    ),
    "libyaml-0.2.5": (
        "liby/libyaml/libyaml_0.2.5.orig.tar.gz",
        "fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e",
    ),
    "lua-5.4.4": (
        "l/lua5.4/lua5.4_5.4.4.orig.tar.gz",
        "164c7849653b80ae67bec4b7473b884bf5cc8d2dca05653475ec2ed27b9ebf61",
    ),
    "yaml-cpp-0.7.0": (
        "y/yaml-cpp/yaml-cpp_0.7.0+dfsg.orig.tar.xz",
        "dc63708605404e0b963e0ca3a9619d1c8270eda2839603e6fa0384e5e51e5312",
    ),
    "zlib-1.2.13": (
        "z/zlib/zlib_1.2.13.dfsg.orig.tar.bz2",
        "71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1",
    ),
}
SDISTS = {
    "mapbox_earcut-1.0.3": "b6bac5d519d9947a6321a699c15d58e0b5740da61b9210ed229e05ad207c1c04",
    "markupsafe-3.0.3": "722695808f4b6457b320fdc131280796bdceb04ab50fe1795cd540799ebe1698",
    "argon2-cffi-bindings-21.2.0": (
        "bb89ceffa6c791807d1305ceb77dbfacc5aa499891d2c55661c6459651fc39e3"
    ),
    "libsvm-official-3.35.0": "3432bb74ea9c1e0c0553fc5079f1e8a703307489d3e9ffd4adcf0152d38d6966",
}


def unpacked(name, parent):
    """Returns a new folder `parent/name` with the project's files."""
    if name in SDISTS:
        filename, sha256 = f"{name}.tar.gz", SDISTS[name]
        archive = download.download(lambda: _on_the_index(name), sha256, filename)
    else:
        filename, archive = PurePosixPath(DEBIAN[name][0]).name, _from_debian(*DEBIAN[name])
    (parent / name).mkdir(parents=True)
    unpack(archive, filename, parent / name)
    return parent / name


def _on_the_index(name):
    released = index.release_files(*name.rsplit("-", 1))
    return next(file.url for file in released if file.filename.endswith(".tar.gz"))


def _from_debian(path, sha256):
    """Asks the mirrors that this machine's apt uses."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = dict.fromkeys(subprocess.check_output(command, text=True).split())
    failure = TransferError("apt knows no mirror of Debian")
    for mirror in (each for each in mirrors if each.rstrip("/").endswith("/debian")):
        try:
            return download.download(f"{mirror}pool/main/{path}", sha256, PurePosixPath(path).name)
        except TransferError as error:
            failure = error
    raise failure
