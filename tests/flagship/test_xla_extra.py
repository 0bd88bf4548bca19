"""The flagship's real wheels, installed with pip and run on each platform.

The checks in `on_target` run under the target's own Python.
"""

import functools
import re
import zipfile
from pathlib import Path

import pytest

from buildtool.base import platforms
from buildtool.binary.read import read_binary
from support.cli import REPOSITORY, build_wheels, buildtool
from support.gpu_wheels import ENZYME_PYTHON, flagship_environment
from support.manual import blocks
from support.targets import WITH_PYTHON, compile_c, environment, run_program, run_python

HERE = Path(__file__).parent
RECIPE = REPOSITORY / "recipes" / "xla-extra"
DRIVERS = {"linux-x64": "libcuda.so.1", "linux-aarch64": "libcuda.so.1", "win-x64": "nvcuda.dll"}
QEMU_OPT_IN = ["linux-x64", pytest.param("linux-aarch64", marks=pytest.mark.optin), "win-x64"]
EXTRAS = {
    "linux-x64": ["cpu", "jax", "enzyme"],
    "linux-aarch64": ["cpu", "jax"],
    "win-x64": ["cpu"],
}
QUICK_COMPILES = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
    " --xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
)
SWEEP_PARTS = 4


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    return functools.cache(lambda platform: build_wheels("xla-extra", out, platform)[platform])


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    @functools.cache
    def install(platform):
        folder = tmp_path_factory.mktemp(platform)
        version = ENZYME_PYTHON if platform == "linux-x64" else None
        return environment(
            platform, folder, wheel(platform), version=version, extras=EXTRAS[platform]
        )

    return install


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    """With no extras."""
    return environment("linux-x64", tmp_path_factory.mktemp("bare"), wheel("linux-x64"))


@pytest.fixture(scope="module")
def with_fake_driver(installed, tmp_path_factory):
    @functools.cache
    def folder(platform):
        file = tmp_path_factory.mktemp("driver") / DRIVERS[platform]
        flags = [f"-I{RECIPE / 'kernels'}"]
        return compile_c(platform, file, HERE / "fake_driver.c", flags=flags, shared=True).parent

    def run(platform, code):
        return run_python(installed(platform), code, library_path=[folder(platform)]).stdout

    return run


def run_checks(made, *names, **env):
    modules = [f"{name}_checks" for name in names]
    env = {"PYTHONDONTWRITEBYTECODE": "1", **env}
    finished = made.run(["-m", "unittest", *modules], cwd=HERE / "on_target", env=env, timeout=1800)
    assert re.search(r"^Ran [1-9]\d* tests? .*\n\nOK$", finished.stderr, re.M), finished.output


def failure(made, statement, *arguments):
    """The last exception of a statement that must fail."""
    finished = run_python(made, f"import sys, xla_extra; {statement}", *arguments, check=False)
    assert finished.returncode == 1, finished.output
    return re.split(r"^(?=[\w.]+Error: )", finished.stderr, flags=re.M)[-1]


@pytest.mark.parametrize("platform", QEMU_OPT_IN)
def test_kernels_and_gradients_are_the_analytic_ones(installed, platform):
    run_checks(installed(platform), "kernel")


@pytest.mark.parametrize("platform", QEMU_OPT_IN)
def test_kernels_agree_with_jax_and_run_inside_it(installed, platform):
    run_checks(installed(platform), "jax", "sharing")


@pytest.mark.parametrize("platform", QEMU_OPT_IN)
def test_a_client_runs_stablehlo(installed, platform):
    run_checks(installed(platform), "client")


@pytest.mark.parametrize("platform", QEMU_OPT_IN)
def test_an_executable_is_saved_and_loaded(installed, platform):
    run_checks(installed(platform), "saving")


def test_enzyme_differentiates_stablehlo_and_a_network_trains(installed):
    run_checks(installed("linux-x64"), "grad", "handwritten", "training", XLA_FLAGS=QUICK_COMPILES)


def test_grad_agrees_with_jax_on_every_operation(installed):
    run_checks(installed("linux-x64"), "vjp", XLA_FLAGS=QUICK_COMPILES)


@pytest.mark.optin
@pytest.mark.parametrize("part", range(SWEEP_PARTS))
def test_the_long_sweep_against_jax(installed, part):
    run_checks(
        installed("linux-x64"),
        "vjp",
        XLA_EXTRA_TEST_SWEEP=f"{part}/{SWEEP_PARTS}",
        XLA_FLAGS=QUICK_COMPILES,
    )


def test_windows_trains_a_network_from_a_gradient_made_on_linux(installed, tmp_path):
    installed("linux-x64").run([RECIPE / "examples" / "make_gradient.py"], cwd=tmp_path)
    train = (RECIPE / "examples" / "train.py").read_text()
    printed = run_python(installed("win-x64"), train, cwd=tmp_path).stdout
    losses = list(map(float, re.findall(r"loss (\S+)", printed)))
    assert len(losses) == 5
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < 0.003 < 0.1 < losses[0]


@pytest.mark.optin
def test_a_hundred_thousand_calls_leak_nothing(installed):
    run_checks(installed("linux-x64"), "leak")


def test_the_recipes_own_test_passes(wheel):
    report = buildtool("test", "--require-run", wheel("linux-x64"))
    assert "ran in Python" in report.stdout


@pytest.mark.parametrize("platform", WITH_PYTHON)
def test_the_library_loads_without_a_driver_and_names_it(installed, platform):
    made = installed(platform)
    message = failure(made, "xla_extra.load(); xla_extra.cuda.devices()")
    assert message.startswith("xla_extra.CudaError: no NVIDIA driver")
    assert f"not found: {DRIVERS[platform]}" in message
    name = platforms.get(platform).library_name("xla_extra")
    needed = read_binary(made.site_packages / "xla_extra" / "lib" / name).needed
    assert not [library for library in needed if re.search(r"cuda|c\+\+", library)]


@pytest.mark.parametrize("platform", WITH_PYTHON)
def test_the_device_query_and_the_launch_sequence(with_fake_driver, platform):
    printed = with_fake_driver(
        platform,
        """
        import sys, numpy as np, xla_extra
        from xla_extra import cuda, kernels
        sys.stdout.reconfigure(line_buffering=True)

        print(*map(tuple, cuda.devices()))
        x = cuda.put(np.ones(20_000, np.float32))
        print("- gradient", kernels.sincos.vjp(x, x))
        pair = [cuda.DeviceArray(x.shape, x.dtype) for _ in range(2)]
        print("- addresses", len({each.__cuda_array_interface__["data"] for each in pair}))
        del pair
        print("- sum", kernels.reduce_sum(x))
        try:
            kernels.checked_sqrt(-np.ones(3), device="cuda:1")
        except xla_extra.KernelAssertionError as error:
            print("-", error)
        for make in (lambda: cuda.DeviceArray((1 << 30,), "u1"), lambda: cuda.put(1.0, 2)):
            try:
                make()
            except xla_extra.CudaError as error:
                print("-", error)
        """,
    )
    assert printed.splitlines() == [
        "('Fake GPU 0', (8, 6), 8589934592) ('Fake GPU 1', (8, 7), 17179869184)",
        *(
            "retain context 0",
            "load module",
            "allocate 80000 from the pool",
            "upload 80000",
            "wait",
        ),
        "allocate 80000 from the pool",
        *("launch kernel_sincos_vjp_f32 on 20 x 256, length 20000", "wait"),
        "- gradient <DeviceArray float32[20000] on cuda:0>",
        # One freed block of each size is used again.
        *("allocate 80000 from the pool", "- addresses 2", "free to the pool"),
        *("allocate 4 from the pool", "allocate 12 from the pool"),
        "launch kernel_sum_f32 on 3 x 256, length 20000",
        *("launch kernel_sum_f32 on 1 x 256, length 3", "free to the pool", "wait"),
        "- sum <DeviceArray float32[] on cuda:0>",
        # The second device has no memory pools.
        *("retain context 1", "load module", "allocate 24", "allocate 24", "upload 24", "wait"),
        *("allocate 64", "clear 64", "launch kernel_checked_sqrt_f64 on 1 x 256, length 3"),
        *("download 64", "wait", "wait", "free"),
        *("- checked_sqrt: assertion failed: x >= 0", "wait", "free"),
        "allocate 1073741824 from the pool",
        "- cuMemAllocFromPoolAsync failed: the fake refused (FAKE_ERROR, 2)",
        "- there is no CUDA device 2: the driver reports 2",
    ]


def test_windows_is_told_what_it_lacks_and_what_works(installed):
    made = installed("win-x64")
    message = failure(made, "xla_extra.grad('')")
    assert "UnsupportedPlatformError: xla_extra.grad cannot run on win-x64" in message
    assert "the built-in gradients still work" in message
    message = failure(made, "xla_extra.Client('cuda')")
    assert "UnsupportedPlatformError: xla_extra.Client has no CUDA backend on win-x64" in message
    assert "is missing" in failure(made, "xla_extra.Client(plugin='absent.dll')")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("xla_extra.Client('cpu')", r'PluginError: XLA is not installed.*"xla-extra\[cpu\]"'),
        ("xla_extra.Client('cuda')", r'PluginError: .* not installed.*"xla-extra\[cuda13\]"'),
        ("xla_extra.Client(plugin='./absent.so')", "PluginError: cannot open .*No such file"),
        ("xla_extra.Client(plugin=xla_extra.library_path())", "exports no GetPjrtApi"),
        (
            "xla_extra.grad('')",
            "ModuleNotFoundError: xla_extra.grad needs Enzyme: run `pip install",
        ),
    ],
)
def test_what_is_not_installed_is_named(bare, statement, message):
    assert re.search(message, failure(bare, statement))


@pytest.mark.parametrize(
    ("major", "minor", "message"),
    [
        (1, 90, "has version 1.90 of the PJRT API, and xla-extra needs 0.81 or a later 0.x"),
        (0, 40, "has version 0.40 of the PJRT API"),
        (0, 99, "lacks functions that its version, 0.99, has"),
    ],
)
def test_a_mismatched_plugin_is_refused(bare, tmp_path, major, minor, message):
    source = f"""
        static struct {{ long size, extension, version_size, version_extension; int major, minor; }}
            api = {{sizeof api, 0, 24, 0, {major}, {minor}}};
        void *GetPjrtApi(void) {{ return &api; }}
    """
    plugin = compile_c("linux-x64", tmp_path / "plugin", source, shared=True)
    assert message in failure(bare, "xla_extra.Client(plugin=sys.argv[1])", plugin)


def cpu_plugin(made):
    code = "from xla_extra import _plugins; print(_plugins.find('cpu'))"
    return Path(run_python(made, code).stdout.strip())


def run_c(made, folder, source, *arguments):
    package = made.site_packages / "xla_extra"
    flags = [f"-I{package / 'include'}", f"-L{package / 'lib'}", "-lxla_extra", "-lpthread"]
    program = compile_c("linux-x64", folder / "program", source, flags=flags)
    return run_program("linux-x64", program, *arguments, library_path=[package / "lib"])


def test_a_plugin_is_initialized_once_and_its_memory_is_pinned_while_read(installed, tmp_path):
    made = installed("linux-x64")
    real = cpu_plugin(made)
    flags = [f"-I{real.parent / 'include'}", "-UNDEBUG", "-ldl"]
    source = HERE / "strict_plugin.c"
    strict = compile_c("linux-x64", tmp_path / "strict", source, flags=flags, shared=True)
    code = """
        import ctypes, sys, numpy as np, xla_extra
        from common import program

        first, second = (xla_extra.Client(plugin=sys.argv[1]) for _ in range(2))
        buffer = first.put(np.float32(2))
        assert buffer.numpy() == buffer.numpy() == second.compile(program("f32"))(1, 1)[0]
        del buffer
        ctypes.CDLL(sys.argv[1]).report()
    """
    variables = {"PLUGIN": str(real), "PYTHONDONTWRITEBYTECODE": "1"}
    finished = run_python(made, code, strict, env=variables, cwd=HERE / "on_target")
    assert finished.stdout == "1 initialization, 2 addresses, 0 references\n"


def test_the_c_api_from_several_threads(installed, tmp_path):
    made = installed("linux-x64")
    finished = run_c(made, tmp_path, HERE / "c_api.c", cpu_plugin(made))
    assert finished.stdout.splitlines() == [
        "2 cpu devices",
        "input 0 must be float32[2], not int32[2]",
        "input 0 belongs to another client or device",
        "main has 2 inputs and 2 outputs, not 0 and 2",
        "int32[2] has 8 bytes, not 4",
        "int8[9223372036854775807, 2] is not a possible shape",
        "there is no device 2: this client has 2",
        "a view needs an address that is a multiple of 64",
        "a deserialized executable cannot be serialized; keep the bytes that it came from",
        "no error",
    ]


@pytest.mark.parametrize(
    "page", ["docs/xla-extra.md", "docs/gradients.md", "recipes/xla-extra/README.md"]
)
def test_the_manuals_examples_run(installed, page, tmp_path):
    on_cpu = [block for block in blocks(page, "python") if not block.startswith("# On a GPU")]
    assert on_cpu
    run_python(installed("linux-x64"), "\n".join(on_cpu), cwd=tmp_path)


def test_the_manuals_c_example_runs(installed, tmp_path):
    [example] = blocks("docs/xla-extra.md", "c")
    includes = "#include <stdio.h>\n#include <xla_extra.h>\n"
    source = f'{includes}int main(void) {{ {example} printf("%.3f", dx[1]); }}'
    assert run_c(installed("linux-x64"), tmp_path, source).stdout == "-0.301"


def test_the_wheel_is_small_and_credits_what_it_holds(wheel):
    assert wheel("win-x64").stat().st_size < 500_000
    with zipfile.ZipFile(wheel("win-x64")) as archive:
        assert any("licenses" in name and "libdevice" in name for name in archive.namelist())


@pytest.mark.optin
def test_every_platform_builds_and_passes_as_far_as_it_can_be_run(tmp_path):
    report = buildtool("build", "xla-extra", "--platform=all", "--test", "--out", tmp_path)
    assert report.stdout.count("ran in Python") >= 3
    assert report.stdout.count("ran from C") == 3


@pytest.mark.gpu
def test_everything_on_a_real_gpu(tmp_path):
    made, variables = flagship_environment(tmp_path)
    names = ("kernel", "client", "saving", "jax", "sharing", "torch", "training", "leak", "gpu")
    for name in names:
        run_checks(made, name, **variables)
