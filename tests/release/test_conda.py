import json
import os
import subprocess
import zipfile

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rattler.package import AboutJson
from rattler.package_streaming import extract

from buildtool.base import platforms
from buildtool.base.errors import UsageError
from buildtool.inputs import conda
from buildtool.pack.conda.meta import as_yaml, run_requirements
from buildtool.running.runners import runner_for
from support.cli import build_wheels, buildtool
from support.release import write_project

SUMMARY = "Fast {{ 1/0 }} {% if %} {# é 😀 # [win]"
PROJECT = f'version = "1.0.0"\ndescription = "{SUMMARY}"\nscripts.demo = "platform:python_version"'
ANSWER = "import demo_native; print(demo_native.load().demo_answer())"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("conda") / "project", project=PROJECT)
    (folder / "LICENSE").write_text("Terms\n")
    return folder


@pytest.fixture(scope="module")
def channel(project):
    buildtool("build", project, "--format=conda", "--platform=all", "--out", project.parent / "c h")
    return project.parent / "c h"


@pytest.mark.parametrize(
    ("name", "python"), [("linux-x64", "bin/python"), ("win-x64", "python.exe")]
)
def test_a_package_installs_from_the_channel_and_loads(project, channel, tmp_path, name, python):
    platform, prefix = platforms.get(name), tmp_path / "env"
    specs = ["demo-native", "python=3.11"]
    conda.create(prefix, specs, platform=platform, channels=[channel.as_uri()])
    assert runner_for(platform).run([prefix / python, "-I", "-c", ANSWER]).stdout == "42\n"

    (library,) = prefix.glob(f"**/demo_native/lib/{platform.library_name('demo')}")
    with zipfile.ZipFile(build_wheels(project, tmp_path / "dist", name)[name]) as wheel:
        assert wheel.read(f"demo_native/lib/{library.name}") == library.read_bytes()
    if name == "linux-x64":
        script = subprocess.run([prefix / "bin/demo"], capture_output=True, check=False)
        assert script.stderr.startswith(b"3.11")


def test_the_channel_is_indexed(channel, tmp_path):
    listed = {
        path.parent.name: list(json.loads(path.read_bytes())["packages.conda"].values())
        for path in channel.glob("*/repodata.json")
    }
    assert {subdir: len(records) for subdir, records in listed.items()} == {
        "linux-64": 1,
        "win-64": 1,
        "noarch": 0,
    }
    assert listed["linux-64"][0]["depends"] == ["__glibc >=2.17", "python >=3.9"]
    (package,) = channel.glob("win-64/*.conda")
    extract(package, tmp_path)
    assert AboutJson.from_package_directory(tmp_path).summary == SUMMARY


def test_a_platform_that_conda_lacks_is_refused(project, tmp_path):
    options = ["--format=conda", "--platform=musl-x64", "--out", tmp_path]
    assert "conda has no" in buildtool("build", project, *options, expect=3).stderr


@pytest.fixture(scope="module")
def conda_build():
    return conda.environment(["conda-build>=25"]) / "bin/conda-build"


@pytest.mark.optin
def test_a_conda_build_on_path_packs_every_platform(tmp_path, own_cache, conda_build, monkeypatch):
    (tmp_path / "conda-build").symlink_to(conda_build)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    project = write_project(tmp_path / "project", platforms=["all"])
    (tmp_path / ".empty").mkdir()  # conda deletes one in its working folder.
    buildtool("build", project, "--format=conda", "--platform=all", "--out=channel", cwd=tmp_path)
    assert (tmp_path / ".empty").is_dir()
    subdirs = {platform.conda_subdir for platform in platforms.all_platforms().values()} - {None}
    assert {package.parent.name for package in tmp_path.glob("channel/*/*.conda")} == subdirs
    assert not (own_cache / "conda").exists()


def test_dependencies_are_those_of_the_platform():
    fields = {
        "name": "demo",
        "requires_python": ">=3.10",
        "requires_dist": [
            "Typing_Extensions>=4,!=4.1.*",
            "numpy==2.*",
            "tomli===2.0; python_version < '3.11'",
            "ancient; python_version < '3.10'",
            "colorama; os_name == 'nt'",
            "rosetta; platform_system == 'Darwin' and platform_machine == 'arm64'",
            "nvidia-cublas; extra == 'cuda13'",
        ],
    }
    common = ["typing-extensions !=4.1.*,>=4", "numpy 2.*", "tomli ==2.0"]
    windows, mac = (run_requirements(fields, platforms.get(n)) for n in ("win-x64", "macos-arm64"))
    assert windows == ["python >=3.10", *common, "colorama"]
    assert mac == ["python >=3.10", "__osx >=11.0", *common, "rosetta"]
    with pytest.raises(UsageError, match="can't depend on a URL"):
        run_requirements({**fields, "requires_dist": ["a @ file:///a"]}, platforms.get("win-x64"))


@settings(derandomize=True, deadline=None, database=None)
@given(st.text() | st.text('{}[]#%"\\\n a'))
def test_text_cannot_become_a_template_or_a_selector(text):
    written = as_yaml({"summary": text})
    assert yaml.safe_load(written) == {"summary": text}
    assert not set("{}[]#%") & set(written.strip()[1:-1])
