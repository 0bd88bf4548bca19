"""`buildtool build` with the `sources` system, from the command line to the wheel."""

import base64
import csv
import hashlib
import json
import os
import pty
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from support.cli import buildtool, new_cache, write_files
from support.projects import HEAD, LIBRARY, build, exported, hello_project, member

FORMATS = ("linux-x64", "win-x64", "macos-arm64")
SYMBOLS = """
#ifdef _WIN32
__declspec(dllexport)
#endif
int marked(void) { return 1; }
int other(void) { return 2; }
int hello_answer = 42;
int hello_zeroed;
__attribute__((weak)) int hello_weak(void) { return 3; }
__attribute__((visibility("hidden"))) int hello_hidden(void) { return 4; }
const char *hello_where(void) { return __FILE__ " " __DATE__ " " __TIME__; }
"""
SETTINGS = """exports = ["hello_*"]
[build]
platforms = ["linux-*", "win-x64", "macos-arm64"]
[unsupported]
"linux-ppc64le" = "Nobody asked."
"""
FILES = {"more.c": SYMBOLS, "LICENSE": "our terms"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return hello_project(tmp_path_factory.mktemp("a [b], é 디버그 $x"), SETTINGS, FILES)


@pytest.fixture(scope="module")
def wheels(project):
    results, _ = build(project, "--platform", "all")
    assert results.pop("linux-ppc64le")["detail"] == "Nobody asked."
    return {name: Path(result["file"]) for name, result in results.items() if result["file"]}


def test_writes_exactly_these_wheels(project, wheels):
    tags = [
        "any",
        "macosx_11_0_arm64",
        "manylinux2014_aarch64.manylinux_2_17_aarch64",
        "manylinux2014_x86_64.manylinux_2_17_x86_64",
        "win_amd64",
    ]
    assert sorted(os.listdir(project / "dist")) == [
        f"hello_native-1.0.0-py3-none-{t}.whl" for t in tags
    ]


def test_metadata_is_the_same_in_all_and_record_is_true(wheels):
    assert len({member(wheel, "/METADATA") for wheel in wheels.values()}) == 1
    with zipfile.ZipFile(wheels["win-x64"]) as archive:
        rows = list(csv.reader(member(wheels["win-x64"], "/RECORD").decode().splitlines()))
        assert [row[0] for row in rows] == archive.namelist()
        for name, digest, size in rows[:-1]:
            data = archive.read(name)
            assert base64.urlsafe_b64decode(digest[7:] + "=") == hashlib.sha256(data).digest()
            assert int(size) == len(data)


def test_carries_the_notices_of_what_is_linked_in(wheels):
    assert member(wheels["any"], "licenses/LICENSE") == b"our terms"
    assert b"mingw-w64" in member(wheels["win-x64"], "third-party/mingw-w64-runtime/COPYING")
    sbom = json.loads(member(wheels["linux-x64"], ".dist-info/sboms/buildtool.cdx.json"))
    assert {component["name"] for component in sbom["components"]} == {"ziglang", "zig-compiler-rt"}


@pytest.mark.parametrize("platform", FORMATS)
def test_exports_only_what_is_listed(wheels, platform, tmp_path):
    assert exported(wheels[platform], tmp_path) == {
        **dict.fromkeys(("hello_add", "hello_weak", "hello_where"), "function"),
        **dict.fromkeys(("hello_answer", "hello_zeroed"), "data"),
    }


def test_with_no_list_the_source_decides(tmp_path):
    results, _ = build(hello_project(tmp_path, files=FILES), f"--platform={','.join(FORMATS)}")
    names = {name: set(exported(results[name]["file"], tmp_path)) for name in FORMATS}
    assert names["win-x64"] == {"marked"}
    assert names["linux-x64"] == names["macos-arm64"]
    assert {"marked", "other", "hello_add"} < names["linux-x64"]
    assert "hello_hidden" not in names["linux-x64"]


def test_wheels_are_identical_from_another_folder_cache_user_and_time(wheels, tmp_path):
    twin = hello_project(tmp_path / "twin", SETTINGS, FILES)
    for file in twin.iterdir():
        os.utime(file, (10**9, 10**9))
        file.chmod(0o700)
    env = {"BUILDTOOL_CACHE_DIR": new_cache(tmp_path / "cache"), "TZ": "Asia/Tokyo", "USER": "b"}
    results, _ = build(twin, f"--platform={','.join(FORMATS)}", "--jobs", "1", env=env)
    for name, result in results.items():
        assert Path(result["file"]).read_bytes() == wheels[name].read_bytes(), name


def test_an_excluded_platform_exits_3_with_the_reason(project):
    error = buildtool("build", "--platform", "linux-ppc64le", cwd=project, expect=3).stderr
    assert "Why: Nobody asked." in error
    assert "Built for: linux-aarch64, linux-x64, macos-arm64, win-x64" in error
    buildtool("build", "--platform", "musl-*", cwd=project, expect=3)


def test_one_failure_does_not_stop_the_rest(tmp_path):
    hello_project(tmp_path, files={"bad.c": "#ifdef _WIN32\n#error not here\n#endif\n"})
    done = buildtool("build", "--platform", "win-x64,linux-x64", cwd=tmp_path, expect=4)
    assert "not here" in done.stderr
    assert "not here" in Path(done.stderr.split("Log: ")[1].strip()).read_text()
    heading, failed, built, fallback = done.stdout.splitlines()
    assert heading.split() == ["platform", "file", "size", "time", "checked"]
    assert "FAILED" in failed
    assert built.endswith("audited only")
    assert "none-any.whl" in fallback
    assert len(os.listdir(tmp_path / "dist")) == 2


def test_a_wheel_that_fails_its_test_stays_out_of_dist(tmp_path):
    hello_project(tmp_path, '[test]\nscript = "check.py"', {"check.py": "exit('not good enough')"})
    results, error = build(tmp_path, "--test", expect=6)
    assert "not good enough" in error
    assert results["linux-x64"]["error"]["exit_code"] == 6
    assert not list(tmp_path.glob("dist/*"))


@pytest.mark.parametrize(
    ("extra", "code", "expected"),
    [
        ('exports = ["helo_*"]', 4, "no visible symbol matches helo_*"),
        ('include-dirs = ["gone"]', 2, "'gone' matches nothing"),
        ('[build]\npatches = "hello.c"', 2, "needs an input to apply to"),
    ],
)
def test_mistakes_found_while_building(tmp_path, extra, code, expected):
    assert expected in build(hello_project(tmp_path, extra), expect=code)[1]


def test_a_cxx_sibling_throws_and_catches(tmp_path):
    recipe = HEAD + LIBRARY.replace("*.c", "hello.cc").replace('hello"', 'base"', 1)
    recipe += LIBRARY.replace("*.c", "top.c") + 'links = "base"\n[test]\nscript = "check.py"'
    source = """
        #include <stdexcept>
        #include <string>
        extern "C" int base_length(int n) {
          try { throw std::runtime_error(std::string(n, 'x')); }
          catch (const std::exception &e) { return std::string(e.what()).size(); }
        }
    """
    contents = {
        "recipe.toml": recipe,
        "hello.cc": source,
        "top.c": "int base_length(int); int top(int n) { return base_length(n) + 1; }",
        "check.py": "import hello_native\nassert hello_native.load('hello').top(40) == 41",
    }
    results, _ = build(write_files(tmp_path, contents), "--platform=linux-x64,win-x64", "--test")
    for name in ("linux-x64", "win-x64"):
        assert results[name]["checked"] == "ran in Python"
        assert b"LLVM" in member(results[name]["file"], "third-party/libc++/LICENSE.TXT")


def test_a_terminal_gets_live_progress(tmp_path):
    hello_project(tmp_path)
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "buildtool", "build"]
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=tmp_path, env=env, stdout=terminal, stderr=terminal
    ) as child:
        os.close(terminal)
        screen = b""
        # Reading fails once the program has closed its end.
        with open(controller, "rb", buffering=0) as reader, suppress(OSError):
            while chunk := reader.read(4096):
                screen += chunk
    assert child.returncode == 0
    assert b"linux-x64: compiling hello.c" in screen
    assert b"\x1b[2K" in screen


def test_a_stub_answers_for_its_library_and_the_tests_last_words_are_shown(tmp_path):
    extra = """stubs = ["vendor"]
ldflags = ["-lvendor"]
[stubs.vendor]
symbols = "vendor.symbols"
load-name = "libabsent.so.1"
on-missing = 7
[test]
script = "check.py"
"""
    files = {
        "vendor.symbols": "vendor_open",
        "open.c": "int vendor_open(void); int opened(void) { return vendor_open(); }",
        "check.py": "import hello_native; print('it gave', hello_native.load().opened())",
    }
    said = build(hello_project(tmp_path, extra, files), "--test")[1]
    assert "check.py ended with:\n  it gave 7" in said
