"""Renews the pins in buildtool/inputs/pins, from the package index and from conda-forge.

It renews what the two files already list. To add a tool or a platform, or to change a version,
write its key there with an empty value, and run this.
"""

import asyncio
import json
import tomllib

from buildtool.base import cache, files
from buildtool.inputs import download, index, pins, pypi
from buildtool.inputs.conda import installer
from buildtool.inputs.conda.mirror import conda_forge_location

# Pinned packages must run on every machine that buildtool does.
OLDEST_GLIBC = "2.17"
HEADER = "# Written by ci/pin_tools.py, whose first lines say how to add to it.\n"


def wheels_table(requirement):
    lines = [f"[{json.dumps(requirement)}]\n"]
    released = index.release_files(*pypi.split_requirement(requirement))
    for file in sorted(released, key=lambda file: file.filename):
        if file.filename.endswith(".whl"):
            sha256 = file.sha256 or download.download_unpinned(file.url, file.filename)
            lines.append(f'"{file.filename}" = "{sha256}"\n')
    return "".join(lines)


def conda_table(environment):
    specs = environment.pop("specs")
    lines = ["[[environment]]\n", f"specs = {json.dumps(specs)}\n"]
    # An environment that is wanted only for its files can do without its dependencies.
    alone = environment.pop("alone", None)
    lines += [f"alone = {json.dumps(alone)}\n"] if alone else []
    for subdir in environment:
        print(f"solving {', '.join(specs)} for {subdir}", flush=True)
        request = {
            "specs": specs,
            "channels": [conda_forge_location()],
            "subdir": subdir,
            "system": {"__glibc": OLDEST_GLIBC} if subdir.startswith("linux") else {},
            "cache": str(cache.root() / "conda-packages"),
        }
        solved = asyncio.run(installer.solve(request))
        packages = sorted(
            installer.pin_of(each) for each in solved if alone in (None, each.name.normalized)
        )
        lines += [f"{subdir} = [\n", *(f'    "{package}",\n' for package in packages), "]\n"]
    return "".join(lines)


def main():
    tables = map(wheels_table, tomllib.loads(pins.WHEELS_FILE.read_text()))
    files.write_file(pins.WHEELS_FILE, "\n".join((HEADER, *tables)))
    tables = map(conda_table, tomllib.loads(pins.CONDA_FILE.read_text())["environment"])
    files.write_file(pins.CONDA_FILE, "\n".join((HEADER, *tables)))


if __name__ == "__main__":
    main()
