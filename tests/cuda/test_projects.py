"""CUDA projects, built through the command line with no toolkit."""

import os

import pytest

from buildtool.binary.read import read_binary
from buildtool.loader.explain.gpu_code import listed
from support.cli import REPOSITORY, build_wheels, buildtool, write_files
from support.cuda import (
    CALLER,
    KERNEL,
    RUN_KERNEL,
    assert_lazy,
    builds_in,
    cmake,
    kernel_project,
    libraries_in,
    recipe,
)
from support.dependencies import slow
from support.targets import compile_c, environment, run_python

EXAMPLE = REPOSITORY / "recipes/cuda-dense"

DRIVER_CALL = "#include <cuda.h>\nint demo_start(void) { return cuInit(0); }\n"

pytestmark = pytest.mark.usefixtures("decoy_toolkit")


@pytest.mark.parametrize(
    ("target", "linked"),
    [
        slow("linux-x64", "CUDA::cuda_driver"),
        ("win-x64", "CUDA::cuda_driver"),
        ("linux-x64", "-lcuda"),
    ],
)
def test_a_cmake_project_that_links_the_driver_comes_out_lazy(tmp_path, target, linked):
    contents = {
        "recipe.toml": recipe('system = "cmake"', 'file = "**/*demo*"\nstubs = ["cuda"]'),
        "demo.c": DRIVER_CALL,
        "CMakeLists.txt": cmake(
            "project(demo C)",
            "find_package(CUDAToolkit 12 REQUIRED)" if "::" in linked else "",
            "add_library(demo demo.c)",
            f"target_link_libraries(demo PRIVATE {linked})",
        ),
    }
    wheel = build_wheels(write_files(tmp_path / "demo", contents), tmp_path, target)[target]
    assert_lazy(*libraries_in(wheel, tmp_path / "unpacked"))
    python = environment(target, tmp_path / "python", wheel)
    status = run_python(python, "import demo; print(demo.load().demo_start())").stdout
    # The stub's code, or, on a machine with a driver, the driver's for "no device".
    assert int(status) in (303, 100)


def test_the_example_builds_for_both_majors_and_loads_without_a_gpu(tmp_path):
    wheel = build_wheels(EXAMPLE, tmp_path, "linux-x64")["linux-x64"]
    assert "manylinux_2_17" in wheel.name
    libraries = libraries_in(wheel, tmp_path / "unpacked")
    assert [library.parent.name for library in libraries] == ["cuda12", "cuda13"]
    for library in libraries:
        assert_lazy(library)
        assert b"sm_80" in library.read_bytes()
        exports = {export.name for export in read_binary(library).exports}
        assert exports == {"dense_forward", "buildtool_stubs_v1"}
    notices = {path.name for path in tmp_path.glob("unpacked/*.dist-info/licenses/third-party/*")}
    assert {"libdevice", "libstdc++"} <= notices
    assert "libc++" not in notices
    checked = environment("linux-x64", tmp_path / "python", wheel).run([EXAMPLE / "check.py"])
    assert checked.stdout.startswith("loaded, with no GPU")


def test_kernels_in_sources_share_cxx_types_and_build_the_same_in_any_folder(tmp_path):
    build, flags = 'cuda = [13]\ncuda-architectures = ["80"]', ["-lineinfo", "-rdc=true"]
    nested = "__global__ void parent() { nothing<<<1, 1>>>(nullptr); }"
    kernel = f"#undef NDEBUG\n#include <cassert>\n{KERNEL}{nested}"
    folders = [
        kernel_project(tmp_path / name, build, flags=flags, kernel=kernel)
        for name in ("plain", "two wörds")
    ]
    first, second = (build_wheels(f, f / "dist", "linux-x64")["linux-x64"] for f in folders)
    assert first.read_bytes() == second.read_bytes()
    python = environment("linux-x64", tmp_path / "python", first)
    assert run_python(python, RUN_KERNEL).stdout.endswith(" (from C++)\n")


def test_a_folder_name_never_reaches_nvccs_shell(tmp_path):
    folder = kernel_project(tmp_path / "a$(touch ran)")
    assert "through a shell" in buildtool("build", cwd=folder, expect=2).stderr
    assert not (folder / "ran").exists()


@pytest.mark.optin
def test_kernels_cross_compile_for_aarch64(tmp_path):
    folder = kernel_project(tmp_path / "demo", "cuda = [12, 13]")
    wheel = build_wheels(folder, tmp_path, "linux-aarch64")["linux-aarch64"]
    output = run_python(environment("linux-aarch64", tmp_path / "python", wheel), RUN_KERNEL).stdout
    assert "library not found" in output
    assert output.endswith(" (from C++)\n")


OTHER_PROJECTS = {
    "cmake": {
        "CMakeLists.txt": cmake(
            "project(demo CXX CUDA)",
            "add_library(demo kernel.cu caller.cc)",
            "set_target_properties(demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON)",
        )
    },
    "meson": {
        "meson.build": "project('demo', 'cpp', 'cuda')\n"
        "shared_library('demo', 'kernel.cu', 'caller.cc', install: true,\n"
        "  dependencies: dependency('cuda', modules: ['cudart']))\n"
    },
    "script": {
        "Makefile": "libdemo.so: kernel.o caller.o\n\tnvcc -shared -o $@ $^ -lcudart\n"
        "%.o: %.cu\n\tnvcc -O3 -arch=sm_80 -Xcompiler -fPIC,-Wall -use_fast_math -c $<\n"
    },
}
SCRIPT = "script = 'make && cp libdemo.so \"$PREFIX\"'"


@pytest.mark.optin
@pytest.mark.parametrize("target", ["linux-x64", "win-x64"])
@pytest.mark.parametrize("system", OTHER_PROJECTS)
def test_other_ways_of_running_nvcc(tmp_path, system, target):
    build = f'system = "{system}"\ncuda = [12, 13]\ncuda-architectures = ["80"]\n'
    build += SCRIPT if system == "script" else ""
    contents = {
        "recipe.toml": recipe(build, 'stubs = ["cudart"]'),
        "kernel.cu": KERNEL.replace("SUFFIX", '"!"'),
        "caller.cc": CALLER,
        **OTHER_PROJECTS[system],
    }
    folder = write_files(tmp_path / "a project", contents)
    wheel = build_wheels(folder, tmp_path, target)[target]
    for each in builds_in(wheel).values():
        ((images,),) = (file["gpu_code"] for file in each["files"].values())
        assert listed(images) == "sm_80, compute_80"
    python = environment(target, tmp_path / "python", wheel)
    assert run_python(python, RUN_KERNEL).stdout.strip().endswith("!")


@pytest.mark.optin
def test_kernels_build_with_the_system_compiler(tmp_path):
    folder = kernel_project(tmp_path / "demo")
    # This machine's compiler links against this machine's glibc, and the tag must say so.
    glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
    usual = (REPOSITORY / "platforms/linux-x64.toml").read_text("utf-8")
    own = usual.replace(', "manylinux2014_x86_64"', "").replace("2.17", glibc)
    write_files(folder, {"platforms/linux-x64.toml": own.replace("2_17", glibc.replace(".", "_"))})
    buildtool("build", "--toolchain=system", cwd=folder)
    [wheel] = folder.glob("dist/*x86_64.whl")
    python = environment("linux-x64", tmp_path / "python", wheel)
    assert run_python(python, RUN_KERNEL).stdout.endswith(" (from C++)\n")


@pytest.mark.parametrize(
    ("target", "build", "stubs", "code", "message"),
    [
        ("win-x64", 'cuda = [13]\ncuda-compiler = "nvcc"', '"cudart"', 3, "Microsoft's compiler"),
        ("win-x64", "cuda = [13]", '"cudart", "nccl"', 3, "NVIDIA ships no build of NCCL"),
        ("linux-x64", "cuda = [11]", '"cudart"', 3, "does not cover CUDA 11"),
        ("linux-x64", "", '"cudart"', 2, "set `cuda = [12, 13]`"),
        ("linux-x64", "cuda = [13]", '"cuda"', 2, 'add "cudart" to its stubs'),
        ("linux-x64", "cuda = [13]", '"cudart", "cublass"', 2, "did you mean 'cublas'?"),
        ("linux-x64", "cuda = [13]", '"cudart@12"', 2, "a CUDA major of its own"),
        ("linux-x64", 'cuda = [13]\ncuda-architectures = "native"', '"cudart"', 2, "'native'"),
    ],
)
def test_what_cannot_be_built_is_explained(tmp_path, target, build, stubs, code, message):
    folder = kernel_project(tmp_path, build, stubs)
    assert message in buildtool("build", "--platform", target, cwd=folder, expect=code).stderr


BUNDLED_AND_PLUGIN = {
    "recipe.toml": recipe('system = "cmake"\ncuda = [13]', 'stubs = ["cudart"]')
    + '[[library]]\nname = "plugin"\n',
    "CMakeLists.txt": cmake(
        "project(demo C)",
        "find_package(CUDAToolkit REQUIRED)",
        "add_library(bundled SHARED version.c)",
        "add_library(plugin MODULE version.c)",
        "target_link_libraries(bundled PRIVATE CUDA::cudart)",
        "target_link_libraries(plugin PRIVATE CUDA::cudart_static)",
        "add_library(demo demo.c)",
        "target_link_libraries(demo PRIVATE bundled dl)",
        "install(TARGETS bundled plugin DESTINATION lib)",
    ),
    "version.c": """
        int cudaRuntimeGetVersion(int *);
        int version(void) { int found = 0; cudaRuntimeGetVersion(&found); return found; }
    """,
    "demo.c": """
        #include <dlfcn.h>
        int version(void);
        int of_bundled(void) { return version(); }
        int of_plugin(void) {
          return ((int (*)(void))dlsym(dlopen("libplugin.so", RTLD_NOW), "version"))();
        }
    """,
}


def test_bundled_libraries_and_plugins_get_the_loaders_choice(tmp_path):
    wheel = build_wheels(write_files(tmp_path / "demo", BUNDLED_AND_PLUGIN), tmp_path, "linux-x64")
    for folder, version in (("chosen", 1), ("system", 2)):
        source = f"int cudaRuntimeGetVersion(int *version) {{ *version = {version}; return 0; }}"
        compile_c("linux-x64", tmp_path / folder / "libcudart.so.13", source, shared=True)
    output = run_python(
        environment("linux-x64", tmp_path / "python", wheel["linux-x64"]),
        "import demo; one = demo.load('demo'); print(one.of_bundled(), one.of_plugin())",
        env={"DEMO_CUDA_DIR": str(tmp_path / "chosen")},
        library_path=[tmp_path / "system"],
    )
    assert output.stdout.split() == ["1", "1"]
