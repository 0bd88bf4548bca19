import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from buildtool.base import offline
from buildtool.base.errors import TestError, TransferError, UnsupportedError, UsageError
from support.targets import environment, run_python


def command_lines():
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield file.read_bytes()


def make_wheel(folder, name, *requires, tag="any", version="1.0"):
    """A wheel whose module says which tag it had."""
    folder.mkdir(exist_ok=True)
    path, info = folder / f"{name}-{version}-py3-none-{tag}.whl", f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    headers += ["Provides-Extra: more", *(f"Requires-Dist: {each}" for each in requires)]
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", f"TAG = {tag!r}\ndef main(): print(TAG)\n")
        wheel.writestr(f"{info}/METADATA", "\n".join(headers))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder that stands in for the user's package index."""
    folder = tmp_path / "index"
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    return folder


@pytest.mark.parametrize(
    ("platform", "tag", "machine"),
    [
        ("linux-x64", "manylinux_2_17_x86_64", "x86_64"),
        ("linux-aarch64", "manylinux_2_17_aarch64", "aarch64"),
        ("win-x64", "win_amd64", "AMD64"),
    ],
)
def test_target_pip_picks_its_wheel_for_a_clean_environment(
    platform, tag, machine, tmp_path, monkeypatch
):
    for each in {"any", "macosx_11_0_arm64", tag}:
        make_wheel(tmp_path / "dist", "sample", tag=each)
    (tmp_path / "leaked.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    made = environment(platform, tmp_path / "디버그 é [x]")

    made.install("sample", find_links=tmp_path / "dist")

    code = """
        import importlib.util, platform, subprocess, sys
        print(platform.machine(), *map(importlib.util.find_spec, ["leaked", "pytest"]), flush=True)
        subprocess.run([sys.executable, "-c", "import sample; sample.main()"])
    """
    assert run_python(made, code).stdout.split() == [machine, "None", "None", tag]
    assert made.run([], program="sample").stdout == f"{tag}\n"


def test_dependencies_follow_the_targets_markers_and_are_cached(index, tmp_path, monkeypatch):
    make_wheel(
        index, "bt_outer", "bt_win; sys_platform == 'win32'", "bt_absent; os_name == 'posix'"
    )
    make_wheel(index, "bt_win", tag="win_amd64")
    make_wheel(index, "bt_win", tag="manylinux_2_17_x86_64")
    needs = ["bt_outer; extra == 'more' and platform_machine == 'AMD64'", "bt_absent; extra == 'x'"]
    wheel = make_wheel(tmp_path / "dist", "sample", *needs)

    first = environment("win-x64", tmp_path / "first", wheel, extras=["more"])
    monkeypatch.setenv(offline.VARIABLE, "1")
    second = environment("win-x64", tmp_path / "second", requires=["bt_outer"])

    for made in (first, second):
        assert run_python(made, "import bt_outer, bt_win; bt_win.main()").stdout == "win_amd64\n"
    with pytest.raises(TransferError, match="bt_uncached for win-x64 is not in the cache"):
        second.require(["bt_uncached"])


def test_an_older_version_is_taken_when_the_newest_conflicts(index, tmp_path):
    make_wheel(index, "bt_outer", "bt_inner>=2", version="2.0")
    make_wheel(index, "bt_outer", "bt_inner[more]", version="1.0")
    make_wheel(index, "bt_inner", version="2.0")
    direct = make_wheel(tmp_path / "elsewhere", "bt_direct")
    make_wheel(index, "bt_inner", f"bt_direct @ {direct.as_uri()} ; extra == 'more'")
    made = environment("linux-x64", tmp_path / "env", requires=["bt_outer", "bt_inner<2"])
    code = "from importlib.metadata import version as v; print(v('bt_outer'), v('bt_direct'))"
    assert run_python(made, code).stdout == "1.0 1.0\n"
    with pytest.raises(TransferError, match=r"satisfy .*bt_inner>=2 \(for bt-outer 2\.0\)"):
        made.require(["bt_outer>1"])


def test_dependency_beside_the_wheel_is_installed_from_there(index, tmp_path):
    make_wheel(index, "bt_remote")
    make_wheel(tmp_path / "dist", "bt_remote", tag="win_amd64")
    make_wheel(tmp_path / "dist", "sibling", "sample[more]")
    wheel = make_wheel(tmp_path / "dist", "sample", "sibling==1.0", "bt_remote; extra == 'more'")
    made = environment("linux-x64", tmp_path / "env")
    made.install(wheel, find_links=wheel.parent)
    assert (made.site_packages / "sibling.py").is_file()
    assert run_python(made, "import bt_remote; bt_remote.main()").stdout == "any\n"


def test_malformed_requirement_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match="'numpy >' is not a usable requirement"):
        environment("linux-x64", tmp_path, requires=["numpy >"])


def test_time_limit_ends_a_windows_python_and_its_children(tmp_path):
    made = environment("win-x64", tmp_path)
    child = f"import time; time.sleep(600)  # {tmp_path.name}"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    with pytest.raises(TestError, match="no end after"):
        run_python(made, code, timeout=3)
    made.run(["-c", "pass"])
    assert not [line for line in command_lines() if child.encode() in line]


def test_unavailable_requirement_is_named(index, tmp_path):
    make_wheel(index, "bt_elsewhere", tag="win_amd64")
    with pytest.raises(TransferError, match="installing bt_elsewhere for linux-x64 failed"):
        environment("linux-x64", tmp_path / "env", requires=["bt_elsewhere"])


def test_wheel_of_another_platform_is_refused_by_pip(tmp_path):
    wheel = make_wheel(tmp_path, "sample", tag="win_amd64")
    with pytest.raises(TestError, match="not a supported wheel"):
        environment("linux-x64", tmp_path / "env", wheel)


def test_chosen_version_is_used(tmp_path):
    made = environment("linux-x64", tmp_path, version="3.9")
    assert made.run(["--version"]).stdout.startswith("Python 3.9.")


def test_platform_without_a_python_says_so(tmp_path):
    with pytest.raises(UnsupportedError, match="no CPython for musl-x64"):
        environment("musl-x64", tmp_path)
