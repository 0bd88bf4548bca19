"""The Enzyme step with the real Enzyme, in recipes other than the flagship."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from buildtool.base import platforms, reads
from buildtool.base.errors import CompileError, UnsupportedError, UsageError
from buildtool.compile.enzyme import engine
from support.cli import REPOSITORY, build_wheels, buildtool, write_files
from support.enzyme import step
from support.gpu_wheels import gpu_wheel
from support.targets import RUNNABLE, compile_c, environment, run_program

HERE = Path(__file__).parent
HEADER = "#include <buildtool/enzyme.h>\n"


def project(folder, source, *, name="step", settings="", **other_files):
    recipe = f"""
        [project]
        name = "derived"
        version = "1"

        [enzyme."{name}"]
        source = "step.cc"
        {settings}

        [[library]]
        name = "derived"
        sources = ["empty.c"]
        enzyme = ["{name}"]
    """
    files = {"recipe.toml": recipe, "step.cc": source, "empty.c": "int unused;", **other_files}
    return write_files(folder, files)


def ptx_of(dependency):
    return re.search(rb"\n\.version .*?\0", dependency.objects[0].read_bytes(), re.S)[0].decode()


def sweep_project(folder, scale=2):
    headers = {"more headers/scale.h": f"#define SCALE {scale}"}
    source = (HERE / "sweep.cc").read_bytes()
    return project(folder, source, settings='include-dirs = ["more headers"]', **headers)


@pytest.mark.parametrize(
    "platform",
    [
        name if name in ("linux-x64", "win-x64") else pytest.param(name, marks=pytest.mark.optin)
        for name in RUNNABLE
    ],
)
def test_gradients_of_ordinary_cxx_match_finite_differences(tmp_path, platform):
    with reads.recording() as recording:
        dependency = step(sweep_project(tmp_path / "é folder"), platform)
    main = 'extern "C" int sweep(double); int main() { return sweep(0.7); }'
    run_program(
        platform, compile_c(platform, tmp_path / "main", main, *dependency.objects, cxx=True)
    )
    assert ("file", str(tmp_path / "é folder/more headers/scale.h")) in recording.reads
    assert str(tmp_path).encode() not in dependency.objects[0].read_bytes()


def test_the_result_is_cached_by_content(tmp_path):
    source = HEADER + '#include "value.h"\nextern "C" double value() { return VALUE; }'
    first, moved, changed = (
        step(project(tmp_path / name, source, **{"value.h": f"#define VALUE {value}"})).objects[0]
        for name, value in [("first", 1), ("moved", 1), ("changed", 2)]
    )
    assert first == moved
    assert first.read_bytes() != changed.read_bytes()


def test_two_steps_link_into_one_program(tmp_path):
    objects = []
    for name in ("first", "second"):
        source = f"""{HEADER}
            static double square(const double *x) {{ return buildtool::shared(x) * *x; }}
            extern "C" double {name}(double x) {{
              double dx = 0;
              __enzyme_autodiff((void *)square, enzyme_dup, &x, &dx);
              return dx;
            }}
        """
        objects += step(project(tmp_path / name, source)).objects
    main = "double first(double), second(double); int main(void) { return first(1) + second(2); }"
    program = compile_c("linux-x64", tmp_path / "main", main, *objects)
    assert run_program("linux-x64", program, check=False).returncode == 6


def test_enzymes_error_fails_the_build_with_its_message(tmp_path):
    source = f"""{HEADER}extern "C" double opaque(double);
        static double wrapped(double x) {{ return opaque(x) * x; }}
        extern "C" double slope(double x) {{
          return __enzyme_autodiff<double>((void *)wrapped, x);
        }}
    """
    result = buildtool("build", cwd=project(tmp_path, source), expect=4)
    assert re.search(r"Enzyme could not differentiate \S+step.cc", result.stderr)
    assert re.search(r"step\.cc:3:.*Enzyme: .*No \w+ (\w+ )*found for opaque", result.stderr, re.S)
    assert not list(tmp_path.glob("dist/*x86_64.whl"))


def test_a_complex_division_that_is_a_call_is_refused(tmp_path):
    source = """double f(double x) { return __imag__((1 + 2i) / (x + 1i)); }
    double df(double x) { return __enzyme_fwddiff<double>((void *)f, x, 1.0); }"""
    settings = 'cflags = ["-fcomplex-arithmetic=full"]'
    with pytest.raises(CompileError, match=r"step\.cc:2: .* complex division"):
        step(project(tmp_path, HEADER + source, settings=settings))


def test_a_syntax_error_names_its_line(tmp_path):
    with pytest.raises(CompileError, match=r"step\.cc:2:\d+: error"):
        step(project(tmp_path, "\nint broken("))


def test_ptx_is_self_contained(tmp_path):
    source = f"""{HEADER}
        #include <assert.h>
        #include <math.h>
        template <class T> T mix(T x) {{
          assert(x > 0);
          return sin(x) * exp(x) + pow(x, x) + erf(x) + log1p(x)
            + atan2(x, T(2)) + cbrt(x) + tanh(x);
        }}
        BUILDTOOL_KERNEL entry(float *x, double *y) {{
          assert(*x > 0);
          *x = __enzyme_autodiff<float>((void *)mix<float>, *x);
          *y = __enzyme_autodiff<double>((void *)mix<double>, *y);
        }}
    """
    settings = "ptx = true\n        ptx-architecture = 80"
    dependency = step(project(tmp_path, source, settings=settings), "win-x64")
    code = ptx_of(dependency)
    assert ".target sm_80" in code
    assert ".visible .entry entry(" in code
    assert re.findall(r"\.extern \.func (\w+)", code) == ["__assertfail"]
    assert [part.name for part in dependency.components] == ["enzyme-ad", "libdevice"]


def test_a_call_that_no_gpu_has_is_refused(tmp_path):
    source = HEADER + 'extern "C" int rand();\nBUILDTOOL_KERNEL roll(int *x) { *x = rand(); }'
    with pytest.raises(CompileError, match="calls what does not exist on a GPU: rand"):
        step(project(tmp_path, source, settings="ptx = true"))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("1st", "ptx = true", "cannot start the C name of its PTX"),
        ("step", "ptx = true\n        ptx-architecture = 35", "not a known compute capability"),
    ],
)
def test_wrong_ptx_settings(tmp_path, name, settings, message):
    with pytest.raises(UsageError, match=message):
        step(project(tmp_path, "", name=name, settings=settings), name=name)


@pytest.mark.parametrize("host", ["win-x64", "macos-x64", "musl-x64"])
def test_a_host_without_enzyme_is_unsupported(tmp_path, monkeypatch, host):
    monkeypatch.setattr(platforms, "host", lambda: platforms.get(host))
    with pytest.raises(UnsupportedError, match=f"(?s)no build for {host}.*WSL") as raised:
        step(project(tmp_path, ""))
    assert raised.value.exit_code == 3


def test_a_python_without_enzyme_is_unsupported(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 99))
        with pytest.raises(UnsupportedError, match=r"standard CPython 3\.11, 3\.12"):
            engine.pin_for_host()


def check_polynomial(wheel, folder, *arguments):
    made = environment("linux-x64", folder / "environment", wheel)
    made.run([HERE / "polynomial_check.py", *arguments])


def test_the_manuals_kernel_on_the_cpu(tmp_path):
    source = shutil.copytree(HERE / "polynomial", tmp_path / "source")
    check_polynomial(build_wheels(source, tmp_path / "dist", "linux-x64")["linux-x64"], tmp_path)
    manual = (REPOSITORY / "docs" / "enzyme.md").read_text("utf-8")
    for file in (HERE / "polynomial").iterdir():
        assert file.read_text("utf-8") in manual


def test_every_input_gets_atomic_additions_on_a_gpu():
    code = ptx_of(step(HERE / "polynomial", name="polynomial"))
    assert len(re.findall(r"\b(?:atom|red)\S*\.add\.f32", code)) >= 4


@pytest.mark.gpu
def test_the_manuals_kernel_does_not_race_on_a_gpu(tmp_path):
    check_polynomial(gpu_wheel("polynomial", "linux-x64", tmp_path), tmp_path, "cuda")


def test_a_kernel_does_not_get_the_realloc_that_is_for_enzymes_tapes(tmp_path):
    source = HEADER + 'extern "C" void *realloc(void *, decltype(sizeof 0));\n'
    source += "BUILDTOOL_KERNEL grow(void **p) { *p = realloc(*p, 120); }"
    with pytest.raises(CompileError, match="does not exist on a GPU: realloc"):
        step(project(tmp_path, source, settings="ptx = true"))


def test_the_users_functions_are_not_taken_for_helpers_of_the_same_name(tmp_path):
    source = f"""{HEADER}
        extern "C" void active(int), block(unsigned), warp(unsigned);
        static double square(double x) {{ return x * x; }}
        extern "C" double slope(double x) {{
          active(1), block(2), warp(4);
          return __enzyme_autodiff<double>((void *)square, x);
        }}
    """
    main = """
        static int seen;
        void active(int n) { seen += n; }
        void block(unsigned n) { seen += n; }
        void warp(unsigned n) { seen += n; }
        double slope(double);
        int main(void) { int found = slope(5); return found + seen; }
    """
    objects = step(project(tmp_path / "step", source)).objects
    program = compile_c("linux-x64", tmp_path / "main", main, *objects)
    assert run_program("linux-x64", program, check=False).returncode == 17
