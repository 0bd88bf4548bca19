"""Compiles C for any platform, and runs it or Python there."""

import textwrap

from buildtool.base import platforms
from buildtool.running.runners import runner_for
from buildtool.testing.environments import Environment
from buildtool.toolchain import choice, oneshot
from buildtool.toolchain.flags import parse
from buildtool.toolchain.running import run_compiler

RUNNABLE = ("linux-x64", "linux-aarch64", "linux-ppc64le", "musl-x64", "musl-aarch64", "win-x64")
WITH_PYTHON = ("linux-x64", "linux-aarch64", "win-x64")

# A project that needs no C library, so that any compiler can build it.
TWO_LIBRARIES = {
    "recipe.toml": """
        [project]
        name = "pair"
        version = "1.0"

        [[library]]
        name = "inner"
        sources = ["inner.c"]

        [[library]]
        name = "outer"
        sources = ["outer.cc"]
        exports = ["outer_*"]
        links = ["inner"]

        [test]
        script = "check.py"
    """,
    "inner.c": "int inner(void) { return 42; }\n",
    "extra.h": "#ifndef EXTRA\n#define EXTRA 0\n#endif\n",
    "outer.cc": """
        #include "extra.h"
        extern "C" int inner();
        extern "C" int hidden() { return 0; }
        extern "C" int outer_answer() { return inner() + EXTRA; }
    """,
    "check.py": """
        import pair

        library = pair.load("outer")
        assert library.outer_answer() == 42, library.outer_answer()
        assert not hasattr(library, "hidden")
    """,
}


def compile_c(platform, output, *inputs, flags=(), shared=False, cxx=False):
    """Links `inputs` (paths, or C source text) into `output` with zig, and returns its path.

    `output` is `folder / "name"`; the platform's prefix and suffix are added unless it has a dot.
    """
    target = platforms.get(platform)
    toolchain = choice.embedded(target)
    output.parent.mkdir(parents=True, exist_ok=True)
    sources = []
    for index, source in enumerate(inputs):
        if isinstance(source, str):
            sources.append(output.with_name(f"{output.name}-{index}.{'cc' if cxx else 'c'}"))
            sources[-1].write_text(source, encoding="utf-8")
        else:
            sources.append(source)
    if "." not in output.name:
        name = target.library_name if shared else target.executable_name
        output = output.with_name(name(output.name))
    words = ["-O2", *["-shared"] * shared, *map(str, (*sources, *flags))]
    if "-c" in flags:
        given = parse([*words, "-o", str(output)])
        run_compiler(toolchain, given, is_cxx=cxx, what=f"compiling {output}", cwd=output.parent)
    else:
        oneshot.build(toolchain, words, output, is_cxx=cxx)
    return output


def run_program(platform, program, *arguments, cpu=None, **options):
    """Runs it natively or emulated. `options` are those of `Runner.run`."""
    return runner_for(platforms.get(platform), cpu=cpu).run([program, *arguments], **options)


def environment(platform, folder, *wheels, version=None, cpu=None, extras=(), requires=()):
    """A clean `Environment` of the platform's Python, with wheels pip-installed."""
    made = Environment(platforms.get(platform), folder, version=version, cpu=cpu)
    made.require(requires)
    for wheel in wheels:
        made.install(wheel, extras=extras)
    return made


def run_python(made, code, *arguments, **options):
    """Runs source text, dedented, in an `Environment`. `options` are those of its `run`."""
    return made.run(["-c", textwrap.dedent(code), *arguments], **options)
