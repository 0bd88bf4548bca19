"""The script that `conda.ask_rattler` runs. It installs an environment, or solves several."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError
from rattler.package import BuildString

# The virtual packages to assume where they can't be detected: for an emulated system, or when
# solving for a pin.
_FOREIGN_SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "11.0"},
    "win": {"__win": "10"},
}


async def solve(request: dict[str, Any]) -> list[rattler.RepoDataRecord]:
    """Returns the packages that satisfy the request's specs.

    The request's `system`, such as `{"__glibc": "2.17"}`, overrides entries of `_FOREIGN_SYSTEMS`.
    """
    config, index_cache = _config(), Path(request["cache"], "index")
    return await rattler.solve(
        request["channels"],
        request["specs"],
        gateway=rattler.Gateway.from_config(
            config, index_cache, rattler.Client.from_config(config)
        ),
        platforms=[rattler.Subdir(request["subdir"]), "noarch"],
        virtual_packages=(
            rattler.VirtualPackage.detect() if request.get("is_native") else _assumed(request)
        ),
    )


def pin_of(record: rattler.RepoDataRecord) -> str:
    """Returns a package's pin, in the form that `pins.conda_packages` describes."""
    assert record.sha256 is not None
    kind = " python" if record.noarch.python else " generic" if record.noarch.generic else ""
    return f"{record.subdir}/{record.file_name} {record.sha256.hex()}{kind}"


def _pinned_record(pin: str, channel: str) -> rattler.RepoDataRecord:
    """Builds rattler's record of a package from its pin alone.

    A pinned package needs no solving, so the channel's large index is never fetched.
    """
    path, sha256, *noarch = pin.split()
    subdir, filename = path.split("/")
    name, version, build = filename.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    kind: Any = noarch[0] if noarch else None
    package = rattler.PackageRecord(
        name, version, BuildString(build), 0, subdir, noarch=kind, sha256=bytes.fromhex(sha256)
    )
    base = rattler.Channel(channel).base_url
    return rattler.RepoDataRecord(package, filename, f"{base}{path}", base)


def _config() -> rattler.Config:
    return rattler.Config.load_from_default_locations("pixi")


async def _install(request: dict[str, Any]) -> None:
    """Installs the request's pins, or solves its specs first if it has none."""
    pinned = [_pinned_record(pin, request["channels"][-1]) for pin in request["pins"]]
    # For a macOS target, rattler would sign each file that it edits, with a program that only macOS
    # has. Other hosts avoid that by telling it that the target is Linux.
    needs_stand_in = request["subdir"].startswith("osx") and sys.platform != "darwin"
    await rattler.install(
        pinned or await solve(request),
        request["prefix"],
        cache_dir=Path(request["cache"], "packages"),
        platform=rattler.Subdir("linux-64" if needs_stand_in else request["subdir"]),
        execute_link_scripts=False,
        show_progress=False,
        client=rattler.Client.from_config(_config()),
        alternative_target_prefix=request.get("assumed_prefix"),
    )


async def _solve_each(request: dict[str, Any]) -> None:
    """Solves each of the request's problems, and prints their packages or errors as a JSON list."""
    answers: list[dict[str, object]] = []
    for problem in request["problems"]:
        try:
            answers.append({"packages": sorted(map(pin_of, await solve(request | problem)))})
        except SolverError as error:
            answers.append({"missing": str(error)})
        except InvalidMatchSpecError as error:
            answers.append({"invalid": str(error)})
    sys.stdout.write(json.dumps(answers))
    sys.stdout.flush()


def _assumed(request: dict[str, Any]) -> list[rattler.GenericVirtualPackage]:
    versions = _FOREIGN_SYSTEMS[request["subdir"].partition("-")[0]] | request.get("system", {})
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), BuildString("0")
        )
        for name, version in versions.items()
    ]


def _main() -> int:
    try:
        request = json.loads(os.environ["BUILDTOOL_CONDA_REQUEST"])
        asyncio.run((_solve_each if "problems" in request else _install)(request))
    except Exception as error:  # rattler's exceptions have no common base
        sys.stderr.write(f"{error}\n")
        sys.stderr.flush()
        return 1
    return 0


if __name__ == "__main__":
    # rattler's worker threads can crash an interpreter that is shutting down.
    os._exit(_main())
