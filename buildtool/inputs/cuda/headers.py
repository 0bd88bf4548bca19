"""Fetches NVIDIA's headers from pinned wheels, if possible without downloading a whole wheel."""

import hashlib
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from buildtool.base import cache, progress
from buildtool.base.components import Component
from buildtool.inputs import index, network, pypi
from buildtool.inputs.cuda.remote import open_remote
from stubgen.catalogue.model import Headers, Wheel

NVIDIA_LICENSE = "LicenseRef-NVIDIA-Proprietary"
CCCL_DIR = "cccl"
"""The subfolder that holds Thrust, CUB and libcu++ since CUDA 13."""
MAX_HEADER_BYTES = 256 << 20

_KIND = "cuda-headers"
_CODE = ("buildtool/inputs/cuda/headers.py",)
_HEADER = re.compile(r"nvidia/\w+/include/((?:[\w+-][\w.+-]*/)*[\w+-][\w.+-]*)", re.ASCII)


def read_headers(wheel: zipfile.ZipFile) -> dict[str, bytes]:
    """Returns the content of each header in one of NVIDIA's wheels, by path under `include/`."""
    members = sorted(wheel.infolist(), key=lambda member: member.header_offset)
    found = ((_HEADER.fullmatch(member.filename), member) for member in members)
    headers = {match[1]: member for match, member in found if match and match[1][-3:] != ".py"}
    # The size is limited because a remote wheel's members are read before any hash is checked.
    if sum(member.file_size for member in headers.values()) > MAX_HEADER_BYTES:
        raise zipfile.BadZipFile("its headers are implausibly large")
    return {name: wheel.read(member) for name, member in headers.items()}


def digest_headers(headers: Mapping[str, bytes]) -> str:
    """Returns one SHA-256 over the headers' names and contents, which the catalogue pins."""
    listing = (f"{hashlib.sha256(headers[name]).hexdigest()}  {name}\n" for name in sorted(headers))
    return hashlib.sha256("".join(listing).encode()).hexdigest()


def include_dirs(pinned: Headers) -> tuple[Path, ...]:
    """Returns the cached folder with one wheel's headers, and its `cccl` folder if it has one."""

    def fill(folder: Path) -> None:
        with progress.task(f"fetching the headers of {pinned.wheel.filename}"):
            for name, content in _fetch(pinned).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)

    folder = cache.entry(_KIND, pinned.sha256, fill, ours=_CODE)
    return (folder, folder / CCCL_DIR) if (folder / CCCL_DIR).is_dir() else (folder,)


def is_pinned(folder: Path) -> bool:
    """Returns whether `folder` is in the cache of pinned headers that `include_dirs` fills.

    A build that has a CUDA toolkit reads the toolkit's copy of those headers instead.
    """
    return folder.is_relative_to(cache.root() / _KIND)


def pin_of(wheel: Wheel) -> pypi.Pin:
    """Converts a wheel of the CUDA catalogue into a `Pin` that `pypi.fetch` can download."""
    return pypi.Pin(wheel.project, wheel.version, wheel.filename, wheel.sha256)


def component(wheel: Wheel) -> Component:
    """Returns the SBOM entry for one of NVIDIA's wheels."""
    purl = pin_of(wheel).purl
    return Component(wheel.project, wheel.version, "input", purl, wheel.sha256, NVIDIA_LICENSE)


def _fetch(pinned: Headers) -> dict[str, bytes]:
    """Returns the headers, using HTTP range requests to read only that part of the wheel.

    Downloading the whole wheel is the last resort: cuBLAS's headers are a thousandth of its size.
    """
    wheel = pinned.wheel
    for file in index.release_files(wheel.project, wheel.version):
        if file.filename != wheel.filename or network.local_path(file.url):
            continue
        # Whatever goes wrong here, the ordinary download below either succeeds or explains it.
        with suppress(Exception), zipfile.ZipFile(open_remote(file.url)) as remote:
            if digest_headers(headers := read_headers(remote)) == pinned.sha256:
                return headers
    with zipfile.ZipFile(pypi.fetch(pin_of(wheel))) as whole:
        return read_headers(whole)
