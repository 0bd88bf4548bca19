"""`buildtool stubgen` and `python -m stubgen`, with XLA's arguments too."""

import subprocess
import sys

import pytest

from support.cli import buildtool, write_files
from support.stubs import build_library, run_zig
from support.targets import compile_c, run_program

# As XLA's resolvers are written: in C++, with one integer for whatever is missing.
RESOLVER = """
#ifdef _WIN32
extern "C" __declspec(dllimport) void *LoadLibraryA(const char *);
extern "C" __declspec(dllimport) void *GetProcAddress(void *, const char *);
extern "C" __declspec(dllimport) void ExitProcess(unsigned);
static void *find(const char *name) { return GetProcAddress(LoadLibraryA("gpu.dll"), name); }
#else
#include <dlfcn.h>
static void *find(const char *name) { return dlsym(dlopen("libgpu.so", RTLD_NOW), name); }
#endif

static const char *names[] = {
#include "gpu.inc"
};
static int resolved;
static int missing() { return 100; }

extern "C" {
extern void *_gpu_tramp_table[];
void _gpu_tramp_resolve(int i) {
    void *found = find(names[i]);
    _gpu_tramp_table[i] = found ? found : reinterpret_cast<void *>(missing);
    resolved++;
}
int zeta(int), alpha(int);

int check() {
    if (_gpu_tramp_table[0] || _gpu_tramp_table[2]) return 1;
    int sum = zeta(1) + zeta(2) + alpha(0);
    _gpu_tramp_table[0] = nullptr;
    sum += zeta(3);
    return resolved == 3 ? sum : 2;
}
#ifdef _WIN32
void start() { ExitProcess(check()); }
#endif
}
#ifndef _WIN32
int main() { return check(); }
#endif
"""


def module(folder, *arguments):
    command = [sys.executable, "-m", "stubgen", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def test_the_files_for_each_kind_of_platform(tmp_path):
    write_files(tmp_path, {"my list é.symbols": "a\nb_name\nc\n"})
    options = ["--name", "foo", "--load-name", "other.x", "--on-missing", "-1", "--exclude", "c"]
    options += ["--returns", "*_name=5", "--returns", "b*=6"]
    options += ["--returns", "*_name=string", "--platform", "linux-64,WIN_AMD64"]
    done = buildtool("stubgen", "my list é.symbols", "--out", "a b", *options, cwd=tmp_path)
    linux, windows = tmp_path / "a b/linux-x64", tmp_path / "a b/win-x64"
    sources = ["foo_stub.c", "foo_stub.h", "foo_stub_tramp.S"]
    assert names_in(linux) == [*sources, "libfoo_stub.a"]
    assert names_in(windows) == sorted([*sources, "foo.def", "foo.lib", "foo_stub.lib"])
    printed = {tmp_path / line for line in done.stdout.splitlines()}
    assert printed == {*linux.iterdir(), *windows.iterdir()}

    main = """
        #include <stdio.h>
        int a(void); const char *b_name(void);
        int main(void) { printf("%d %s", a(), b_name()); }
    """
    write_files(tmp_path, {"main.c": main})
    subprocess.run(["gcc", "main.c", linux / "libfoo_stub.a", "-ldl"], cwd=tmp_path, check=True)
    output = run_program("linux-x64", tmp_path / "a.out").stdout
    assert output.startswith("-1 foo: library not found: other.x")


def test_a_catalogue_name_is_not_hidden_by_a_folder(tmp_path):
    (tmp_path / "cuda").mkdir()
    options = ["--platform", "win-x64", "--out", "cuda", "--include", "cuInit", "--include", "x*"]
    done = module(tmp_path, "cuda", *options)
    assert (done.returncode, done.stderr) == (0, "warning: no symbol matches 'x*'\n")
    assert (
        tmp_path / "cuda/cuda.def"
    ).read_text() == 'LIBRARY "nvcuda.dll"\nEXPORTS\n    "cuInit"\n'


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("absent.def", 2, "absent.def is neither a file nor in the catalogue"),
        ("a.symbols --on-missing maybe", 2, "'maybe' is not a return kind"),
        ("a.def --platform win-x64 --out .", 2, "a.def is the input, and would be overwritten"),
        ("a.symbols --returns a", 2, "has no kind"),
        ("a.symbols --out a.symbols/x", 2, "cannot write to a.symbols/x"),
        ("a.symbols --target vax", 2, "unknown target 'vax'"),
        ("a.symbols --target x86_64 --on-missing 1", 2, "--target goes only with"),
        ("nccl@13 --platform win-x64", 3, "NCCL"),
    ],
)
def test_errors(tmp_path, arguments, code, message):
    write_files(tmp_path, {"a.symbols": "a", "a.def": "EXPORTS a"})
    done = module(tmp_path, "--out", "stubs", *arguments.split())
    assert done.returncode == code
    assert message in done.stderr
    assert "Next: " in done.stderr
    assert names_in(tmp_path) == ["a.def", "a.symbols"]


@pytest.fixture
def xla(tmp_path):
    def generate(target, platform):
        write_files(tmp_path, {"gpu.symbols": "zeta\nalpha\n", "resolver.cc": RESOLVER})
        done = module(tmp_path, "gpu.symbols", "--outdir", ".", "--target", target)
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "gpu.inc").read_text() == '  "zeta",\n  "alpha",\n'
        build_library(platform, tmp_path, "gpu", "int zeta(int x) { return x; }")
        return done.stdout.split()

    return generate


def test_xlas_files_build_with_gcc(xla, tmp_path):
    assert xla("x86_64", "linux-x64") == ["gpu.inc", "gpu.tramp.S"]
    command = ["g++", "-Wl,--fatal-warnings", "resolver.cc", "gpu.tramp.S", "-ldl"]
    subprocess.run(command, cwd=tmp_path, check=True)
    done = run_program("linux-x64", tmp_path / "a.out", library_path=[tmp_path], check=False)
    assert done.returncode == 106


@pytest.mark.parametrize(
    ("target", "platform"), [("aarch64", "linux-aarch64"), ("powerpc64le", "linux-ppc64le")]
)
def test_xlas_other_targets(xla, tmp_path, target, platform):
    xla(target, platform)
    inputs = [tmp_path / "resolver.cc", tmp_path / "gpu.tramp.S"]
    program = compile_c(platform, tmp_path / "main", *inputs, flags=["-fno-exceptions", "-ldl"])
    assert run_program(platform, program, library_path=[tmp_path], check=False).returncode == 106


def test_xlas_windows_object_links_the_msvc_way(xla, tmp_path):
    assert xla("win-x64", "win-x64") == ["gpu.inc", "gpu.tramp.S", "gpu.tramp.obj"]
    imports = ["LoadLibraryA", "GetProcAddress", "ExitProcess", "GetLastError", "SetLastError"]
    write_files(tmp_path, {"kernel32.def": "\n".join(["LIBRARY kernel32", "EXPORTS", *imports])})
    for step in (
        "dlltool -m i386:x86-64 -d kernel32.def -l kernel32.lib",
        "clang --target=x86_64-pc-windows-msvc -c resolver.cc",
        "lld-link /nodefaultlib /entry:start /subsystem:console /wx /out:main.exe"
        " resolver.o gpu.tramp.obj kernel32.lib",
    ):
        run_zig(tmp_path, *step.split())
    assert run_program("win-x64", tmp_path / "main.exe", check=False).returncode == 106
