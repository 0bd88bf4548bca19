"""Calls through the bindings, their type stubs, and what they report."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import buildtool, write_files
from support.projects import build, member
from support.targets import WITH_PYTHON, environment, run_python

HEADER = r"""
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* A point in the "plane", with a \ in its comment. */
typedef struct {
    double x;
    double y; /* upwards */
} point;
typedef struct node { struct node *next; int from; } node;
typedef struct secret secret;
typedef union { int whole; float real; } either;
typedef enum { SLOW, FAST = 7 } speed;
#define GREETING "hi"
#define TWICE(x) (2 * (x))
#define renamed halve

extern int counter;

/** Returns half of `x`. */
double halve(double x);
uint64_t widen(uint32_t n);
point mirror(point p);
size_t total(const uint8_t *data, size_t size);
void count(size_t *into);
const char *name_of(speed s);
secret *conceal(int n);
int reveal(const secret *s);
int visit(int (*with)(const char *data, size_t size));
double add_up(int count, ...);
int takes_list(va_list list);
int takes_union(either e);
int absent(void);
static inline int quick(void) { return 1; }
"""
SOURCE = r"""
#include "sample.h"
int counter = 3;
double halve(double x) { return x / 2; }
uint64_t widen(uint32_t n) { return (uint64_t)n << 32; }
point mirror(point p) { return (point){p.y, p.x}; }
size_t total(const uint8_t *data, size_t size) {
    return size ? *data + total(data + 1, size - 1) : 0;
}
void count(size_t *into) { *into = counter; }
const char *name_of(speed s) { return s == FAST ? "fast" : 0; }
secret *conceal(int n) { static int kept; kept = n; return (secret *)&kept; }
int reveal(const secret *s) { return *(const int *)s; }
int visit(int (*with)(const char *, size_t)) { return with ? with("a\0b", 3) : -1; }
double add_up(int count, ...) {
    va_list list; va_start(list, count);
    double sum = 0;
    while (count--) sum += va_arg(list, double);
    return sum;
}
int takes_list(va_list list) { return 0; }
int takes_union(either e) { return 0; }
"""
RECIPE = """
project = { name = "sample", version = "1" }
library = [{ name = "sample", sources = ["sample.c"] }]
package.bindings = ["sample.h"]
"""
RIGHT = """
import ctypes
import sample
from sample import api

library = sample.load()
half: float = library.halve(3)
assert half == library.renamed(3) == 1.5
assert library.widen(0xFFFFFFFF) == 0xFFFFFFFF << 32
assert library.mirror(api.point(1, 2)).x == 2
assert library.total(b"\\1\\0\\2", 3) == library.total(ctypes.create_string_buffer(b"\\3"), 1) == 3
library.counter.value = 9
library.count(ctypes.byref(size := ctypes.c_size_t()))
assert size.value == 9
assert (library.name_of(api.FAST), library.name_of(api.speed.SLOW)) == (b"fast", None)
assert library.reveal(library.conceal(11)) == 11
assert library.visit(api.visit_with(lambda data, n: ctypes.string_at(data, n) == b"a\\0b")) == 1
assert library.visit(None) == -1
assert library.add_up(2, ctypes.c_double(1), ctypes.c_double(0.5)) == 1.5
assert api.GREETING == b"hi"
first = api.node()
first.next = ctypes.pointer(first)
"""
WRONG = (
    'library.halve("3")',
    "library.widen(1.5)",
    "library.mirror(api.node())",
    'library.total("text", 4)',
    "library.reveal(ctypes.pointer(api.point()))",
    "library.visit(lambda data, n: 0)",
    "library.halve()",
)


def sample(folder, header=HEADER):
    return write_files(folder, {"recipe.toml": RECIPE, "sample.h": header, "sample.c": SOURCE})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    results, said = build(
        sample(tmp_path_factory.mktemp("sample")), "--platform", ",".join(WITH_PYTHON)
    )
    return {name: Path(each["file"]) for name, each in results.items()}, said


@pytest.mark.parametrize(
    ("platform", "version"),
    [*((name, None) for name in WITH_PYTHON), ("linux-x64", "3.9"), ("linux-x64", "3.14t")],
)
def test_calls_are_right_and_wrong_ones_raise(built, platform, version, tmp_path):
    refused = f"""
for call in {(*WRONG, "library.count(ctypes.byref(ctypes.c_int()))", "api.secret()")!r}:
    try:
        eval(call)
    except (ctypes.ArgumentError, TypeError):
        continue
    print(call)
"""
    made = environment(platform, tmp_path, built[0][platform], version=version)
    assert made.run(["-Werror", "-c", RIGHT + refused]).stdout == ""


def test_mypy_rejects_exactly_the_wrong_calls(built, tmp_path):
    made = environment("linux-x64", tmp_path / "env", built[0]["linux-x64"])
    (tmp_path / "use.py").write_text(RIGHT + "\n".join(WRONG))
    command = ["-m", "mypy", "--strict", f"--python-executable={made.python}", "use.py"]
    done = subprocess.run(
        [sys.executable, *command], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    lines = {int(line.split(":")[1]) for line in done.stdout.splitlines() if ": error:" in line}
    assert sorted(lines) == [RIGHT.count("\n") + n for n, _ in enumerate(WRONG, 1)], done.stdout


def test_the_stubs_have_the_comments_and_name_what_is_left_out(built):
    stubs = member(built[0]["win-x64"], "api.pyi").decode()
    for words in (r"the \"plane\", with a \\ in", '"""upwards"""', '"""Returns half of `x`."""'):
        assert words in stubs
    left_out = [line.split("'")[1] for line in stubs.partition("# Not bound:\n")[2].splitlines()]
    assert sorted(left_out) == ["TWICE", "absent", "quick", "takes_list", "takes_union"]
    assert "the bindings leave out TWICE" in built[1]


def test_an_edit_to_the_header_reaches_the_bindings(tmp_path):
    build(sample(tmp_path))
    wheel = build(sample(tmp_path, HEADER + "#define LATER 5\n"))[0]["linux-x64"]["file"]
    assert b"'LATER': 5" in member(wheel, "_bindings.py")


@pytest.mark.parametrize(("more", "is_portable"), [("", True), ("long differs(void);", False)])
def test_a_users_own_build_gets_prototypes_or_is_refused(more, is_portable, tmp_path):
    header = HEADER.replace("int takes_list(va_list list);", more)
    wheel = Path(build(sample(tmp_path / "project", header))[0]["any"]["file"])
    own = tmp_path / "libsample.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", tmp_path / "project/sample.c", "-o", own], check=True
    )
    made = environment("linux-x64", tmp_path / "env", wheel)
    code = "import sample; print(sample.load().halve(5))"
    done = run_python(made, code, env={"SAMPLE_LIBRARY": str(own)}, check=False)
    assert done.stdout == "2.5\n" if is_portable else "has no prototypes" in done.stderr


def test_a_header_that_is_not_c_is_refused(tmp_path):
    project = sample(tmp_path)
    write_files(
        project, {"other.h": "class A {};\n", "recipe.toml": RECIPE.replace("sample.h", "other.h")}
    )
    assert "they have to compile as C" in buildtool("build", cwd=project, expect=4).stderr
