"""Every bound size, offset and constant, against what gcc prints for Linux and for Windows."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from support import real_projects
from support.cli import REPOSITORY, buildtool, write_files
from support.dependencies import output, slow, wheels_of
from support.projects import build, hello_project
from support.targets import environment, run_program

COMPILERS = {"linux-x64": "gcc", "win-x64": "x86_64-w64-mingw32-gcc-posix"}
FACTS = Path(__file__).with_name("list_facts.py")
SCALARS = (
    *("char", "signed char", "unsigned short", "int", "unsigned", "long", "unsigned long long"),
    *("_Bool", "float", "double", "void *", "const char *", "enum colour", "callback"),
)
WIDTHS = {"unsigned char": 8, "short": 16, "int": 32, "unsigned": 32, "long long": 64}


def compare_with_gcc(project, headers, platform, folder):
    """Returns how many facts there were."""
    result = build(project, "--platform", platform, "--out", folder / "dist")[0][platform]
    made = environment(platform, folder / "env")
    made.pip("install", "--no-deps", "--no-index", Path(result["file"]))
    package = result["recipe"].replace("-", "_")
    facts = json.loads(made.run([FACTS, package]).stdout)
    lines = "".join(
        f"#include <{name}>\n" for name in ("stddef.h", "stdio.h", "string.h", *headers)
    )
    checks = "".join(f"  if (!({test})) puts({json.dumps(test)});\n" for test in facts)
    (folder / "check.c").write_text(f'{lines}int main(void) {{\n{checks}  puts("done");\n}}\n')
    include, program = made.site_packages / package / "include", folder / "check.exe"
    command = [COMPILERS[platform], "-w", f"-I{include}", folder / "check.c", "-o", program]
    subprocess.run(command, check=True)
    assert run_program(platform, program).stdout.split() == ["done"]
    return len(facts)


def random_header(seed):
    chance, names = random.Random(seed), iter(range(1 << 20))
    records = []

    def body(depth, is_packed, keyword):
        for _ in range(chance.randint(1, 6)):
            name, pick = f"m{next(names)}", chance.random()
            # On Windows, gcc aligns a union for its bit-fields, and clang and MSVC do not.
            if pick < 0.2 and not is_packed and keyword == "struct":
                kind = chance.choice(list(WIDTHS))
                yield f"{kind} {name} : {chance.randint(1, WIDTHS[kind])};"
            elif pick < 0.3 and depth < 2:
                kind, member = chance.choice(["struct", "union"]), chance.choice(["", name])
                yield f"{kind} {{ {' '.join(body(depth + 1, is_packed, kind))} }} {member};"
            else:
                kind = chance.choice(records if records and pick < 0.45 else SCALARS)
                sizes = chance.choice(["", "", "", "[3]", "[2][5]"])
                aligned = " __attribute__((aligned(16)))" * (pick > 0.95 and not is_packed)
                yield f"{kind} {name}{sizes}{aligned};"

    lines = ["enum colour { RED, GREEN = -5, BLUE = 1 << 20 };", "typedef int (*callback)(double);"]
    for number in range(60):
        pack = chance.choice([0, 0, 0, 1, 2, 4])
        kind = chance.choice(["struct"] * 4 + ["union"])
        lines += [f"#pragma pack({pack or ''})"]
        lines += [f"typedef {kind} {{ {' '.join(body(0, bool(pack), kind))} }} r{number};"]
        records += [f"r{number}"] * (number < 8)
        values = (
            *(
                f"{chance.getrandbits(64)}ULL",
                f"(-{chance.getrandbits(31)})",
                f"(~0UL >> {number % 30})",
            ),
            *(f"{chance.random()}f", f"{chance.random()}e{number}", f"sizeof(r{number})", "0.1f"),
            *(
                f'"a\\\\b\\"{number}\\xff" "\\t"',
                f"'\\x{number + 150:x}'",
                "(BLUE | 3)",
                '""',
                "1e-320",
            ),
        )
        lines += [f"#define C{number} {values[number % len(values)]}"]
    return "\n".join((*lines, "#pragma pack()", "int any(void);", ""))


@pytest.mark.parametrize("platform", COMPILERS)
@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.optin) for n in range(1, 6))]
)
def test_generated_headers(seed, platform, tmp_path):
    files = {
        "recipe.toml": """
            project = { name = "shapes", version = "1" }
            build.fallback = false
            library = [{ name = "shapes", sources = ["shapes.c"] }]
            package = { headers = ["shapes.h"], bindings = ["shapes.h"] }
        """,
        "shapes.h": random_header(seed),
        "shapes.c": "int any(void) { return 0; }\n",
    }
    project = write_files(tmp_path / "project", files)
    assert compare_with_gcc(project, ["shapes.h"], platform, tmp_path) > 400
    assert "Not bound" not in next(tmp_path.glob("env/**/shapes/api.pyi")).read_text()


@pytest.mark.parametrize("platform", COMPILERS)
@pytest.mark.parametrize(
    ("recipe", "header", "least"),
    [slow("libdeflate", "libdeflate.h", 10), ("xla-extra", "xla_extra.h", 50)],
)
def test_the_bundled_recipes_headers(recipe, header, least, platform, tmp_path):
    assert compare_with_gcc(REPOSITORY / "recipes" / recipe, [header], platform, tmp_path) >= least


@pytest.mark.optin
@pytest.mark.parametrize("platform", COMPILERS)
def test_libpngs_header(platform, tmp_path):
    project = real_projects.unpacked("libpng-1.6.39", tmp_path)
    buildtool("init", cwd=project)
    with (project / "recipe.toml").open("a") as recipe:
        recipe.write('\n[package]\nbindings = ["include/png.h"]\n')
    assert compare_with_gcc(project, ["png.h"], platform, tmp_path) > 300


@pytest.mark.parametrize(
    ("flag", "condition"),
    [
        ("-mavx2", "defined __AVX2__"),
        ("-std=c89", "!defined __STDC_VERSION__"),
        ("-std=c23", "__STDC_VERSION__ > 201710"),
        ("-ffast-math", "defined __FAST_MATH__"),
    ],
)
def test_a_header_sees_the_macros_that_flags_define(flag, condition, tmp_path):
    header = f"""
        #define ZEROS "\\0\\0"
        struct box {{
        #if {condition}
            double more;
        #endif
            double last;
        }};
    """
    extra = f'cflags = ["{flag}"]\n[package]\nbindings = ["box.h"]'
    (wheel,), _ = wheels_of(hello_project(tmp_path / "box", extra, {"box.h": header}))
    code = "from hello_native import api; print(api.box.last.offset, len(api.ZEROS))"
    assert output([wheel], code) == "8 2"
