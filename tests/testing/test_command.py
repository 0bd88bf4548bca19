"""`buildtool test` and `buildtool doctor`, on really built wheels."""

import json
import zipfile

import pytest

from support.cli import build_wheels, buildtool, write_files

RECIPE = """
[project]
name = "probe-lib"
version = "1.0"

[[library]]
name = "probe"
sources = ["probe.c"]
exports = ["probe_*"]

[package]
headers = ["probe.h"]

[platform."linux-x64".test]
script = "check.py"

[platform."win-x64".test]
script = "check.py"

[platform."musl-aarch64".test]
script = "check.py"
program = "check.c"
"""

FILES = {
    "recipe.toml": RECIPE,
    "probe.h": "int probe_answer(void);\n",
    "probe.c": "int probe_answer(void) { return 42; }\n",
    "check.py": """
        import os
        import probe_lib

        print("the answer is", probe_lib.load().probe_answer())
        assert probe_lib.load().probe_answer() == int(os.environ.get("EXPECTED", 42))
    """,
    "check.c": """
        #include <assert.h>
        #include <probe.h>
        #include <stdlib.h>
        int main(void) { assert(probe_answer() == (getenv("EXPECTED") ? 7 : 42)); }
    """,
}
PLATFORMS = ("linux-x64", "linux-ppc64le", "musl-x64", "musl-aarch64", "win-x64", "macos-arm64")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("probe é"), FILES)


@pytest.fixture(scope="module")
def wheels(project):
    return build_wheels(project / "recipe.toml", project / "dist", *PLATFORMS)


def edited(wheel, folder, suffix, edit):
    """A copy of the wheel in which `edit` has changed the members that end with `suffix`."""
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(folder / wheel.name, "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name.endswith(suffix) else old.read(name))
    return folder / wheel.name


def test_each_wheel_is_checked_as_far_as_possible_and_no_further(wheels, project):
    # An override would make the loader skip the wheel's own library.
    report = buildtool("test", "dist", "--json", cwd=project, env={"PROBE_LIB_LIBRARY": "absent"})

    results = {result["file"]: result for result in json.loads(report.stdout)["results"]}
    expected = {
        "linux-x64": ("ran in Python", "check.py passed"),
        "win-x64": ("ran in Python", "check.py passed in Python 3.12 under Wine"),
        "any": ("ran in Python", "explains that it has no library"),
        "linux-ppc64le": ("ran from C", "loaded probe under qemu"),
        "musl-x64": ("ran from C", "loaded probe natively"),
        "musl-aarch64": ("ran from C", "check.c passed under qemu; no Python here to run check.py"),
        "macos-arm64": ("audited only", "cannot run code for macos-arm64"),
    }
    for platform, (level, detail) in expected.items():
        assert results[str(wheels[platform])]["checked"] == level
        assert detail in results[str(wheels[platform])]["detail"]


def test_failures_exit_6_with_their_output_and_stop_no_other_wheel(wheels):
    chosen = [wheels[name] for name in ("linux-x64", "musl-aarch64", "musl-x64")]
    report = buildtool("test", *chosen, env={"EXPECTED": 7, "PYTHONOPTIMIZE": 1}, expect=6)
    for text in ("the answer is 42", "AssertionError", "Assertion failed: probe_answer()"):
        assert text in report.stderr
    assert report.stdout.count("FAILED") == 2
    assert "ran from C" in report.stdout


def test_without_a_recipe_test_every_library_is_loaded(wheels, tmp_path):
    def without_test(data):
        return json.dumps({**json.loads(data), "test": {}}).encode()

    plain = edited(wheels["linux-x64"], tmp_path, "buildtool.json", without_test)
    assert "loaded probe in Python 3.9 natively" in buildtool("test", "--python=3.9", plain).stdout

    (tmp_path / "cut").mkdir()
    cut = [
        edited(w, tmp_path / "cut", ".so", lambda _: b"cut") for w in (plain, wheels["musl-x64"])
    ]
    report = buildtool("test", *cut, expect=6)
    assert report.stdout.count("FAILED") == 2
    assert "LibraryLoadError" in report.stderr
    assert "Error loading shared library" in report.stderr


def test_each_cuda_majors_library_is_loaded(wheels, tmp_path):
    def with_a_second_build(data):
        description = {**json.loads(data), "test": {}}
        description["libraries"]["probe"].append("probe_lib/include/probe.h")
        return json.dumps(description).encode()

    names = ("linux-x64", "musl-x64")
    broken = [edited(wheels[n], tmp_path, "buildtool.json", with_a_second_build) for n in names]
    report = buildtool("test", *broken, expect=6)
    assert report.stdout.count("FAILED") == 2
    assert "probe.h: file too short" in report.stderr


def test_audited_only_means_audited(wheels, tmp_path):
    def as_x86_64(data):
        return data[:4] + (0x01000007).to_bytes(4, "little") + data[8:]

    wrong = edited(wheels["macos-arm64"], tmp_path, ".dylib", as_x86_64)
    assert "x86_64" in buildtool("test", wrong, expect=5).stderr


def test_require_run_refuses_an_audit(wheels):
    report = buildtool("test", "--require-run", wheels["macos-arm64"], expect=6)
    assert "was not run" in report.stderr


def test_missing_emulator_is_never_silent(wheels, tmp_path):
    env = {"PATH": tmp_path}
    refused = buildtool("test", wheels["win-x64"], env=env, expect=6)
    assert "sudo apt-get install wine wine64 wine64-preloader" in refused.stderr
    lowered = buildtool("test", wheels["linux-ppc64le"], env=env)
    assert "audited only" in lowered.stdout
    assert "sudo apt-get install qemu-user-static libc6-ppc64el-cross" in lowered.stderr


def test_what_is_not_our_wheel_is_a_usage_error(tmp_path):
    with zipfile.ZipFile(tmp_path / "other-1-py3-none-any.whl", "w") as other:
        other.writestr("other.py", "")
    (tmp_path / "text.whl").write_text("text")
    report = buildtool("test", "*.whl", cwd=tmp_path, expect=2)
    assert "was not built by buildtool" in report.stderr
    assert "not a readable wheel" in report.stderr
    assert "no wheel at absent.whl" in buildtool("test", "absent.whl", expect=2).stderr


def test_renamed_wheel_is_a_usage_error(wheels, tmp_path):
    (tmp_path / "download.whl").write_bytes(wheels["any"].read_bytes())
    assert "the name that it was built with" in buildtool("test", tmp_path, expect=2).stderr


def test_doctor_names_what_to_install(tmp_path):
    env = {"PATH": tmp_path, "PIP_INDEX_URL": "https://me:secret@index.example/simple"}
    report = buildtool("doctor", "--json", env=env)
    findings = {finding["subject"]: finding for finding in json.loads(report.stdout)["findings"]}
    assert findings["compiler"]["status"] == "ok"
    assert findings["testing linux-x64"]["detail"] == "runs in Python, natively"
    assert findings["testing win-x64"]["status"] == "warning"
    assert "apt-get install wine" in findings["testing win-x64"]["hint"]
    assert "secret" not in report.stdout


def test_doctor_fails_on_an_unusable_cache(tmp_path):
    (tmp_path / "file").touch()
    report = buildtool("doctor", env={"BUILDTOOL_CACHE_DIR": tmp_path / "file"}, expect=3)
    assert "Next: set BUILDTOOL_CACHE_DIR" in report.stdout
