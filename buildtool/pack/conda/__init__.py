"""Has conda-build repack an audited wheel, with its binaries untouched, into a channel."""

import json
import os
import shutil
import zipfile
from pathlib import Path

from buildtool.base import cache, files, platforms, process, progress, python_abi
from buildtool.base.errors import UnsupportedError
from buildtool.base.platforms import Platform
from buildtool.inputs import conda
from buildtool.pack.conda.meta import meta_yaml
from buildtool.pack.description import read_description

_CONDA_BUILD = "conda-build>=25"
_HINT = "this needs conda-build 25.1 or later; with none on PATH, buildtool sets one up."
_TIMEOUT_SECONDS = 3600


def pack_conda(wheel: Path, out: Path) -> Path:
    """Repacks a wheel as `out/SUBDIR/NAME-VERSION-BUILD.conda`, and returns that path.

    It also indexes `out` as a channel.
    """
    description = read_description(wheel)
    platform = platforms.get(description.platform) if description and description.platform else None
    if platform is None or platform.conda_subdir is None:
        known = [each.name for each in platforms.all_platforms().values() if each.conda_subdir]
        raise UnsupportedError(
            f"conda has no platform for {wheel.name}", hint=f"use one of: {', '.join(known)}."
        )
    key = cache.digest(cache.file_digest(wheel), platform)
    entry = cache.entry("conda-build", key, lambda folder: _build(wheel, platform, folder))
    (built,) = entry.iterdir()
    package = out / platform.conda_subdir / built.name
    with cache.locked("conda-channel", cache.digest(out.resolve())):
        if not _is_listed(package, cache.file_digest(built)):
            files.copy_file(built, package)
            _run("conda", ["index", "--threads=1", out.resolve()], "indexing the conda channel")
    return package


def _build(wheel: Path, platform: Platform, destination: Path) -> None:
    with cache.scratch() as scratch, progress.task("packing with conda-build"):
        recipe, site_packages = scratch / "recipe", scratch / "source" / "site-packages"
        dist_info = _unpack(wheel, site_packages)
        if (dist_info / "licenses").is_dir():
            shutil.copytree(dist_info / "licenses", recipe / "licenses")
        abi = python_abi.of_wheel(wheel.name)
        files.write_file(recipe / "meta.yaml", meta_yaml(dist_info, platform, recipe, abi))
        for script in ("build.sh", "bld.bat"):
            files.copy_file(Path(__file__).with_name(script), recipe / script)
        arguments: list[str | Path] = [
            *("--variants", json.dumps({"target_platform": platform.conda_subdir})),
            *("--croot", scratch / "root", "--output-folder", scratch / "channel"),
            *("--package-format", "2", "--zstd-compression-level", "12"),
            # A user's .condarc may turn uploading on, and an included recipe would record this
            # machine's paths.
            *("--no-anaconda-upload", "--no-include-recipe", "--no-test", "--no-activate"),
            recipe,
        ]
        _run("conda-build", arguments, f"packing {wheel.name} with conda-build")
        for package in scratch.glob("channel/*/*.conda"):
            files.rename(package, destination / package.name)


def _unpack(wheel: Path, folder: Path) -> Path:
    """Unpacks a wheel as if conda had installed it, and returns its `.dist-info` folder."""
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = archive.extract(member, folder)
            if member.external_attr >> 16 & 0o100:
                os.chmod(path, 0o755)
    (dist_info,) = folder.glob("*.dist-info")
    files.write_file(dist_info / "INSTALLER", "conda\n")
    return dist_info


def _is_listed(package: Path, sha256: str) -> bool:
    """Returns whether the channel already has this very package, and lists it in its index."""
    try:
        listed = json.loads(package.with_name("repodata.json").read_bytes())["packages.conda"]
        return bool(listed[package.name]["sha256"] == sha256 == cache.file_digest(package))
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _run(program: str, arguments: process.Command, what: str) -> None:
    """Runs `conda-build` or `conda` offline, and sets conda-build up if it is not on PATH.

    `conda` is taken from beside `conda-build`, because that environment has the index command.
    """
    if found := shutil.which("conda-build"):
        env, path = {}, str(Path(found).resolve().parent)
    else:
        env = conda.activation(conda.environment([_CONDA_BUILD]))
        path = env["PATH"]
    # conda makes and deletes a folder `.empty` in its working folder, so each run gets its own.
    with cache.scratch() as work:
        process.run(
            [shutil.which(program, path=path) or program, *arguments],
            what=what,
            cwd=work,
            env={**env, "CONDA_OFFLINE": "1", "PYTHONPATH": None},
            hint=_HINT,
            timeout=_TIMEOUT_SECONDS,
        )
