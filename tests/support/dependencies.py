"""Small recipes that depend on something, and ways to try their wheels."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.cli import buildtool, write_files
from support.projects import member
from support.targets import environment, run_python


def slow(*values):
    """A case that only the opt-in run takes."""
    return pytest.param(*values, marks=pytest.mark.optin)


def recipe(folder, text, files, *, version="1.0", dependencies=()):
    """The project is named after its folder."""
    head = f'[project]\nname = "{folder.name}"\nversion = "{version}"\n'
    head += f"dependencies = {json.dumps(list(dependencies))}\n"
    write_files(folder, {**files, "recipe.toml": text})
    (folder / "recipe.toml").write_text(head + (folder / "recipe.toml").read_text())
    return folder


def wheels_of(folder, platform="linux-x64", *options, **settings):
    """Builds, and returns the platform's wheels in their order, and what went to stderr."""
    done = buildtool("build", "--json", "--platform", platform, *options, cwd=folder, **settings)
    results = json.loads(done.stdout)["results"]
    return [Path(each["file"]) for each in results if each["platform"] == platform], done.stderr


def failure(folder, code, platform="linux-x64", *options):
    """Returns the message and the next step of a build that has to fail."""
    done = buildtool("build", "--json", "--platform", platform, *options, cwd=folder, expect=code)
    error = next(each["error"] for each in json.loads(done.stdout)["results"] if each["error"])
    return error["message"], error["hint"]


def output(wheels, code, platform="linux-x64", *, env=None, requires=()):
    """What the code prints in a new Python of the platform, which has only these wheels."""
    parent = wheels[-1].parents[2]
    site = parent / f"site-{len(list(parent.iterdir()))}"
    if platform == "linux-x64" and not requires:
        target, run = site, None
    else:
        run = environment(platform, site, requires=requires)
        target = run.site_packages
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(target)
    if run:
        return run_python(run, code, env=env).stdout.strip()
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=site, text=True, env=env).strip()


def names_in(wheel):
    """Its members, without the import package or the .dist-info folder in front."""
    with zipfile.ZipFile(wheel) as archive:
        return {name.partition("/")[2] for name in archive.namelist()}


def bill_of(wheel):
    """The SBOM's entries, by role and name."""
    listed = json.loads(member(wheel, ".cdx.json"))["components"]
    return {(each["properties"][0]["value"], each["name"]): each for each in listed}
