"""Kernels for Windows, which clang compiles."""

import random
import re
import shutil

import pytest

from buildtool import relay
from buildtool.loader.cuda.driver import Device
from buildtool.loader.explain import gpu_code
from support.cli import REPOSITORY, build_wheels, buildtool, write_files
from support.cuda import KERNEL, RUN_KERNEL, assert_lazy, builds_in, kernel_project, libraries_in
from support.loader import diagnosis
from support.targets import compile_c, environment, run_program, run_python

pytestmark = pytest.mark.usefixtures("decoy_toolkit")

ONE_ARCHITECTURE = 'cuda = [13]\ncuda-architectures = ["80-real"]'
SCALARS = ("char", "short", "int", "long", "long long", "wchar_t", "bool")
OTHER_TYPES = ("float", "double", "long double", "void *", "__int128")
# For each GPU, the first CUDA release that has a driver for it.
FIRST_DRIVERS = {
    **dict.fromkeys(((7, 5), (8, 0), (8, 6), (8, 9), (9, 0)), (12, 0)),
    **dict.fromkeys(((10, 0), (12, 0)), (12, 8)),
    **dict.fromkeys(((10, 3), (12, 1)), (12, 9)),
    (11, 0): (13, 0),
}
RUNTIMES = {12: "nvidia-cuda-runtime-cu12==12.8.90", 13: "nvidia-cuda-runtime==13.0.96"}
ENTRY_POINTS = """
    __device__ __noinline__ int as_keyword() { return 1; }
    __attribute__((__noinline__)) int as_attribute() { return 2; }
    extern "C" const char *cudart_stub_path();
    extern "C" const char *demo_runtime() { return cudart_stub_path(); }
    extern "C" int demo_status() { return nothing<<<1, 1>>>(nullptr), cudaGetLastError(); }
"""
RUN_FOR_STATUS = "import demo; print(demo.load().demo_status())"
# It has no function but the one that looks up the others, so the runtime gives up on it.
FAKE_DRIVER = """
    #include <stdio.h>
    int cuGetProcAddress(const char *name, void **found) {
      printf("the fake driver was asked for %s\\n", name), fflush(stdout);
      return *found = NULL, 0;
    }
    int cuGetProcAddress_v2(const char *name, void **out) { return cuGetProcAddress(name, out); }
"""


def random_types(seed):
    """Returns C++ that defines structures, and expressions that measure them."""
    choose, text, measures = random.Random(seed), "", []
    for index in range(60):
        members, earlier = [], [f"S{n}" for n in range(index)][-3:]
        for name in "abcde"[: choose.randint(1, 5)]:
            if choose.random() < 0.3:
                members.append(f"{choose.choice(SCALARS[:5])} {name} : {choose.randint(1, 8)};")
                continue
            kind = choose.choice((*SCALARS, *OTHER_TYPES, *earlier))
            members.append(f"{kind} {name}{choose.choice(['', '', '[3]'])};")
            measures.append(f"__builtin_offsetof(S{index}, {name})")
        base = f": {choose.choice(earlier)}" if earlier and choose.random() < 0.2 else ""
        virtual = "virtual void f() {}" * (choose.random() < 0.1)
        packing = choose.choice(["", "", "", "1", "4"])
        text += f"#pragma pack({packing})\n"
        text += f"struct S{index} {base} {{ {virtual} {' '.join(members)} }};\n"
        measures += (f"sizeof(S{index})", f"alignof(S{index})")
    return text + "#pragma pack()\n", measures


def layout_assertions(target, folder):
    """Both halves compile these, and the values come from running the host's own code."""
    types, measures = random_types(0)
    main = "".join(f'printf("%d ", (int){each});' for each in measures)
    source = f"#include <stdio.h>\n{types}int main() {{ {main} }}"
    program = compile_c(target, folder / "measure", source, cxx=True, flags=["-w"])
    pairs = zip(measures, run_program(target, program).stdout.split(), strict=True)
    return types + "".join(f"static_assert({each} == {value});\n" for each, value in pairs)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    kernel = KERNEL + ENTRY_POINTS + layout_assertions("win-x64", folder)
    project = kernel_project(
        folder / "demo", ONE_ARCHITECTURE.replace("13", "12, 13"), kernel=kernel
    )
    return build_wheels(project, folder, "win-x64")["win-x64"]


@pytest.fixture(scope="module", params=RUNTIMES.values())
def with_runtime(request, wheel, tmp_path_factory):
    """NVIDIA's own runtime DLL is installed there."""
    folder = tmp_path_factory.mktemp("python")
    return environment("win-x64", folder, wheel, requires=[request.param])


def test_the_wheel_loads_with_nothing_of_nvidias(wheel, tmp_path):
    for library in libraries_in(wheel, tmp_path / "unpacked"):
        assert_lazy(library)
    output = run_python(environment("win-x64", tmp_path / "python", wheel), RUN_KERNEL).stdout
    assert "cudart64_13.dll" in output
    assert output.strip().endswith(" (from C++)")


def test_loading_registers_the_kernels_with_nvidias_runtime(with_runtime):
    """A stub opens its library at the first call, and only the constructors have made one."""
    code = """
        import ctypes, demo
        runtime = demo.load().demo_runtime
        runtime.restype = ctypes.c_char_p
        print(runtime().decode())
    """
    opened = run_python(with_runtime, code).stdout.strip()
    assert re.search(r"nvidia.*cudart64_1[23]\.dll$", opened)
    assert diagnosis(with_runtime, "demo")["stubs"][0]["path"] == opened
    # These are the two runtimes' own codes for a machine with no driver.
    assert int(run_python(with_runtime, RUN_FOR_STATUS).stdout) in (35, 801)


def test_nvidias_runtime_reaches_a_linux_driver_through_the_relay(with_runtime, tmp_path):
    compile_c("linux-x64", tmp_path / "libcuda.so.1", FAKE_DRIVER, shared=True)
    (made,) = relay.make_all(relay.select(["cuda"]))
    code = f"import ctypes; ctypes.CDLL({with_runtime.runner.path(made.dll)!r}); {RUN_FOR_STATUS}"
    output = run_python(with_runtime, code, env={"LD_LIBRARY_PATH": str(tmp_path)}).stdout
    assert "the fake driver was asked for cu" in output


@pytest.mark.parametrize(
    ("kernel", "flags", "code", "message"),
    [
        (KERNEL, ["-ewp"], 2, "cannot honour nvcc's option -ewp"),
        (KERNEL, ["-arch=sm_70"], 4, "CUDA 13 no longer has sm_70. Set cuda = [12]"),
        ("int f(cudaDeviceProp p) { return p.clockRate; }", [], 4, "no longer has clockRate"),
        (KERNEL, ["-Xcompiler", "/MD"], 4, "/MD is a flag of Microsoft's compiler"),
        ("__managed__ int x;", [], 4, "cannot build __managed__ variables"),
        ("__global__ void __cluster_dims__(2) k() {}", [], 4, "cannot honour __cluster_dims__"),
        ("__device__ int f();\n__global__ void k(int *p) { *p = f(); }", [], 4, "add -rdc=true"),
        (
            "__global__ void a() {}\n__global__ void b() { a<<<1, 1>>>(); }",
            ["-rdc=true"],
            4,
            "dynamic parallelism",
        ),
    ],
    ids=["flag", "old-gpu", "old-field", "msvc", "managed", "clusters", "separable", "nested"],
)
def test_what_clang_cannot_build_is_refused(tmp_path, kernel, flags, code, message):
    folder = kernel_project(tmp_path, ONE_ARCHITECTURE, flags=flags, kernel=kernel)
    assert message in buildtool("build", "--platform=win-x64", cwd=folder, expect=code).stderr


@pytest.mark.optin
@pytest.mark.parametrize("target", ["linux-x64", "win-x64"])
def test_flags_for_the_host_count_inside_nvccs_flags(tmp_path, target):
    kernel = f"{KERNEL}#include <omp.h>\nint f() {{ return omp_get_max_threads(); }}"
    kernel += "\nstatic_assert(_OPENMP >= 201511);"
    flags = ["-Xcompiler", "-march=native,-fopenmp"]
    folder = kernel_project(tmp_path, ONE_ARCHITECTURE, flags=flags, kernel=kernel)
    assert "-march=native" in buildtool("build", f"--platform={target}", cwd=folder).stderr


@pytest.mark.optin
def test_a_device_link_with_line_numbers_is_the_same_in_any_folder(tmp_path):
    names, flags = ("plain", "two wörds"), ["-lineinfo", "-rdc=true"]
    folders = [kernel_project(tmp_path / name, ONE_ARCHITECTURE, flags=flags) for name in names]
    first, second = (build_wheels(f, f / "dist", "win-x64")["win-x64"] for f in folders)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.optin
@pytest.mark.parametrize("target", ["linux-x64", "linux-aarch64"])
def test_host_and_device_agree_on_layout_on_linux_too(tmp_path, target):
    kernel = KERNEL + layout_assertions(target, tmp_path)
    build = f'{ONE_ARCHITECTURE}\ncuda-compiler = "clang"'
    built = build_wheels(kernel_project(tmp_path / "demo", build, kernel=kernel), tmp_path, target)
    python = environment(target, tmp_path / "python", built[target])
    assert run_python(python, RUN_KERNEL).stdout.endswith(" (from C++)\n")


@pytest.mark.optin
@pytest.mark.parametrize("target", ["linux-x64", "win-x64"])
def test_a_default_build_has_code_for_every_driver_of_its_major(tmp_path, target):
    built = build_wheels(kernel_project(tmp_path / "demo", "cuda = [12, 13]"), tmp_path, target)
    for major, build in builds_in(built[target]).items():
        ((images,),) = (file["gpu_code"] for file in build["files"].values())
        assert gpu_code.listed(images) == "sm_75, sm_80, sm_90, sm_100, sm_120, compute_75"
        assert images[-1]["driver"] == {12: (12, 8), 13: (13, 0)}[major]
        for capability, first in FIRST_DRIVERS.items():
            assert not gpu_code.problem(build, [Device("", capability)], max(first, (major, 0)))


@pytest.mark.optin
@pytest.mark.parametrize(("target", "major"), [("win-x64", 12), ("win-arm64", 13)])
def test_nvidias_template_libraries_compile(tmp_path, target, major):
    folder = shutil.copytree(REPOSITORY / "tests/cuda/everyday", tmp_path / "everyday")
    text = (folder / "recipe.toml").read_text("utf-8").replace("[13]", f"[{major}]")
    write_files(folder, {"recipe.toml": text.replace("win-x64", target)})
    (build,) = builds_in(
        build_wheels(folder, tmp_path, target, options=["--test"])[target]
    ).values()
    listed = {
        gpu_code.listed(each) for file in build["files"].values() for each in file["gpu_code"]
    }
    assert listed == {"sm_90, compute_90"}
