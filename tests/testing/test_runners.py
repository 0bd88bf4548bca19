from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from buildtool.base import platforms
from buildtool.base.errors import TestError, UnsupportedError
from buildtool.running.runners import MissingEmulatorError, install_command, runner_for
from buildtool.testing.reach import reach
from support.targets import RUNNABLE, compile_c, run_program

REPORTER = r"""
#include <stdio.h>
#include <stdlib.h>
int answer(void);
int main(int count, char **arguments) {
    printf("%d %s %d %d\n", answer(), getenv("GREETING"), !!fopen("here", "r"),
           !!fopen(arguments[1], "r"));
    fputs("on stderr", stderr);
    return 3;
}
"""


@pytest.mark.parametrize("platform", RUNNABLE)
def test_program_gets_its_environment_folder_libraries_and_paths(platform, tmp_path):
    folder = tmp_path / "é 디버그, [x]"
    compile_c(platform, folder / "dep", "int answer(void) { return 42; }", shared=True)
    program = compile_c(platform, tmp_path / "report", REPORTER, flags=["-L", folder, "-ldep"])
    libraries = folder.rename(tmp_path / "moved é 디버그, [x]")
    (libraries / "here").touch()

    options = {"cwd": libraries, "env": {"GREETING": "hi"}, "check": False}
    finished = run_program(platform, program, program, library_path=[libraries], **options)

    assert (finished.returncode, finished.stdout) == (3, "42 hi 1 1\n")
    assert finished.stderr == "on stderr"
    assert run_program(platform, program, program, cwd=tmp_path, check=False).stdout == ""


@pytest.mark.parametrize("platform", ["linux-x64", "linux-aarch64", "win-x64"])
def test_hang_and_crash_are_test_errors(platform, tmp_path):
    source = """
    #include <unistd.h>
    int main(int count, char **arguments) { return count > 1 ? sleep(600) : *(volatile int *)8; }
    """
    program = compile_c(platform, tmp_path / "faulty", source)
    with pytest.raises(TestError, match=r"failed \((signal|exit code) \d+\)"):
        run_program(platform, program, cwd=tmp_path)
    with pytest.raises(TestError, match=r"no end after 0\.5 s"):
        run_program(platform, program, "hang", timeout=0.5)


def test_cpu_model_decides_the_features(tmp_path):
    source = """
    #include <cpuid.h>
    int main(void) { unsigned a, b, c, d; __cpuid(1, a, b, c, d); return !!(c & bit_AVX); }
    """
    program = compile_c("linux-x64", tmp_path / "avx", source)
    assert run_program("linux-x64", program, cpu="Nehalem", check=False).returncode == 0
    assert run_program("linux-x64", program, cpu="Haswell", check=False).returncode == 1


def test_many_threads_share_one_windows_10_session():
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: run_program("win-x64", "cmd", "/c", "ver"), range(6)))
    assert all("Windows 10" in run.stdout for run in runs)


@pytest.mark.parametrize(
    ("platform", "packages"),
    [
        ("win-x64", "wine wine64 wine64-preloader"),
        ("linux-aarch64", "qemu-user-static libc6-arm64-cross"),
    ],
)
def test_missing_emulator_gives_the_install_command(platform, packages, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingEmulatorError, match=f"sudo apt-get install {packages}"):
        runner_for(platforms.get(platform))


def test_missing_c_library_is_named():
    musl = platforms.get("musl-aarch64")
    lacking = replace(musl, run=replace(musl.run, loader="ld-absent.so.1"))
    with pytest.raises(MissingEmulatorError, match=r"needs its C library \(ld-absent\.so\.1\)"):
        runner_for(lacking)
    assert install_command(musl).startswith("sudo dpkg --add-architecture arm64 && ")


@pytest.mark.parametrize("platform", ["macos-arm64", "macos-x64", "win-arm64"])
def test_platform_that_cannot_run_here_is_refused(platform):
    with pytest.raises(UnsupportedError, match=f"cannot run code for {platform}"):
        runner_for(platforms.get(platform))


@pytest.mark.parametrize("host", ["macos-arm64", "win-arm64", "win-x64", "musl-x64"])
def test_any_host_tests_its_own_wheels_in_python(host, monkeypatch):
    monkeypatch.setattr(platforms, "host", lambda: platforms.get(host))
    own = reach(platforms.get(host))
    assert (own.level, own.detail) == ("ran in Python", "natively")
    assert reach(platforms.get("macos-x64")).level == "audited only"
