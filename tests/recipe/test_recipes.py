import dataclasses
import json
import runpy

import jsonschema
import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from buildtool.base import tables
from buildtool.base.errors import BuildtoolError, UsageError
from buildtool.recipe.find import find_recipes
from buildtool.recipe.load import load_recipe
from support.cli import REPOSITORY, write_files
from support.projects import HEAD, LIBRARY, hello_project

FULL = (
    HEAD
    + """
[build]
platforms = ["linux-*", "win-x64", "macos-*"]

[unsupported]
"macos-*" = "Needs a CUDA driver, and macOS has none. Désolé."

[inputs.dep]
pypi = "deflate==0.9.0"
kind = "sdist"

[[library]]
name = "hello"
sources = ["hello.c"]
exports = ["hello_*"]
cflags = ["-DA"]
stubs = ["cuda", "vendor"]

[stubs.vendor]
symbols = "vendor.symbols"
load-name = { linux = "libvendor.so.1", win = "vendor.dll" }
on-missing = 7

[[platform."win-*".library]]
name = "hello"
cflags = ["-DB"]

[platform."win-*".stubs.vendor]
on-missing = "abort"

[test]
script = "check.py"
"""
)
BUNDLED = sorted((REPOSITORY / "recipes").glob("*/recipe.toml"))


def load(folder, content, name="recipe.toml"):
    return load_recipe(write_files(folder, {name: content}) / name)


def test_overrides_change_only_what_they_name(tmp_path):
    recipe = load(tmp_path, FULL)
    linux, windows = recipe.by_platform["linux-x64"], recipe.by_platform["win-x64"]
    assert windows.library == (dataclasses.replace(linux.library[0], cflags=("-DB",)),)
    assert windows.stubs["vendor"] == dataclasses.replace(linux.stubs["vendor"], on_missing="abort")
    assert linux.stubs["vendor"].on_missing == 7
    assert list(recipe.by_platform) == ["linux-aarch64", "linux-ppc64le", "linux-x64", "win-x64"]
    assert recipe.unsupported["macos-x64"].startswith("Needs a CUDA driver")
    assert "not among the platforms" in recipe.unsupported["musl-x64"]


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode(),
        FULL.replace("\n", "\r").encode(),
        FULL.replace("\n", "\r\n").encode("utf-16"),
        FULL.encode("utf-16-le"),
        b"\xfe\xff" + FULL.encode("utf-16-be"),
        FULL.replace("\n", "  # note\n\n").encode(),
        FULL.replace("[build]", "[Build]").replace("load-name", "LOAD_NAME").encode(),
        FULL.replace('"sdist"', '" SDist "').replace("linux =", "Linux =").encode(),
        FULL.replace('["hello.c"]', '"hello.c"').replace("[[library]]", "[library]").encode(),
        FULL.replace('"cuda", "vendor"', '" cuda", "vendor ", "cuda"').encode(),
        FULL.replace('"win-*"', '"WIN-*"').encode(),
    ],
    ids=range(12),
)
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, saved):
    found, clean = load(tmp_path, saved), load(tmp_path, FULL)
    assert (found.by_platform, found.unsupported) == (clean.by_platform, clean.unsupported)


def test_an_unsupported_platform_is_matched_however_it_was_typed(tmp_path):
    """Apart, because the settings keep the glob as it was written."""
    found = load(tmp_path, FULL.replace('"macos-*" =', '" MacOS-* " =').encode())
    clean = load(tmp_path, FULL)
    assert found.by_platform.keys() == clean.by_platform.keys()
    assert found.unsupported == clean.unsupported


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FULL.replace("exports", "exprots"), ["unknown key 'library[1].exprots'", "'exports'"]),
        (FULL.replace("[test]", "[tests]"), ["unknown key 'tests'", "did you mean 'test'"]),
        (FULL.replace("version", "verison"), ["'project.verison'", "did you mean 'version'"]),
        (FULL.replace('cflags = ["-DB"]', "cflag = []"), ['platform."win-*".library[1].cflag']),
        (FULL.replace('"win-x64"', '"win-x46"'), ["build.platforms", "did you mean 'win-x64'"]),
        (FULL.replace('"sdist"', '"sdits"'), ["inputs.dep.kind", "did you mean 'sdist'"]),
        (FULL.replace("= 7", "= true"), ["stubs.vendor.on-missing must be an integer or a string"]),
        (FULL.replace("==0.9.0", ">=0.9"), ["inputs.dep.pypi must name one release"]),
        (FULL.replace('"hello.c"', '"{inputs.dpe}/a.c"'), ["{inputs.dpe}", "did you mean 'dep'"]),
        (FULL.replace('"hello"', '"../x"'), ["can't be named '../x'"]),
        (FULL.replace("hello_*", 'a; } \\"'), ["not a symbol or a glob"]),
        (FULL.replace("hello_*", "PyInit_hello"), ["list it as an [[extension]]"]),
        (FULL.replace("1.0.0", "one"), ["project.version 'one' is not a PEP 440 version"]),
        (FULL.replace("hello-native", "json"), ["Python itself uses"]),
        (FULL.replace('kind = "sdist"', "kind = "), ["line 14"]),
        (FULL.encode("cp1252"), ["line 10", "save the file as UTF-8"]),
        ("format = 2\nnew = 1\n" + FULL, ["format is 2", "upgrade"]),
        (HEAD, ["nothing to build"]),
        (LIBRARY, ["project is missing"]),
        (HEAD + LIBRARY + LIBRARY, ["library[2] repeats 'hello'"]),
        (HEAD + LIBRARY + 'links = "hello"', ["no earlier library 'hello'"]),
        (HEAD + LIBRARY + '[unsupported]\nall = "no"', ["every platform is excluded"]),
        (HEAD + LIBRARY + '[inputs.a]\nurl = "x"', ["needs url and sha256 together"]),
        (HEAD + 'readme = "gone.md"' + LIBRARY, ["gone.md"]),
        (HEAD + LIBRARY + "cflags = " + "[" * 5000, ["nest"]),
        (FULL + "#" * tables.MAX_TOML_BYTES, ["larger than the limit of 4 MiB"]),
    ],
    ids=lambda value: value[0][:30] if isinstance(value, list) else "",
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, content, expected):
    with pytest.raises(UsageError) as caught:
        load(tmp_path, content)
    assert caught.value.hint
    for words in (str(tmp_path / "recipe.toml"), *expected):
        assert words in str(caught.value)


def test_pyproject_holds_the_same_tables(tmp_path):
    embedded = HEAD + LIBRARY.replace("[[", "[[tool.buildtool.")
    recipe = load(tmp_path, embedded, "pyproject.toml")
    assert recipe.by_platform == load(tmp_path, HEAD + LIBRARY).by_platform


def test_finds_recipes_in_the_documented_order(tmp_path):
    bundled = REPOSITORY / "recipes"
    write_files(tmp_path, {"pyproject.toml": HEAD, "recipes/mine/recipe.toml": ""})
    assert find_recipes([], tmp_path) == [bundled / "xla-extra" / "recipe.toml"]
    write_files(tmp_path, {"pyproject.toml": '[tool.buildtool]\ndefault-recipes = ["mine"]'})
    assert find_recipes([], tmp_path) == [tmp_path / "recipes" / "mine" / "recipe.toml"]
    write_files(tmp_path, {"pyproject.toml": "[tool.buildtool.build]"})
    assert find_recipes([], tmp_path) == [tmp_path / "pyproject.toml"]
    write_files(tmp_path, {"recipe.toml": ""})
    assert find_recipes([], tmp_path) == find_recipes(["."], tmp_path) == [tmp_path / "recipe.toml"]
    with pytest.raises(UsageError, match="did you mean 'xla-extra'"):
        find_recipes(["xla-extras"], tmp_path)


def test_the_schema_is_current_and_accepts_real_recipes():
    script = runpy.run_path(str(REPOSITORY / "ci" / "recipe_schema.py"))
    assert script["SCHEMA_FILE"].read_text() == script["render"](), "run ci/recipe_schema.py"
    validator = jsonschema.Draft7Validator(json.loads(script["render"]()))
    for content in (FULL, *(file.read_text() for file in BUNDLED)):
        validator.validate(tomli.loads(content))
    assert not validator.is_valid(tomli.loads(FULL.replace("exports", "exprots")))


VALUES = (
    "1",
    "-1",
    "true",
    '""',
    '"*"',
    '"\\u0000"',
    "[]",
    "[[]]",
    "[1]",
    "{}",
    "{a={}}",
    "1979-05-27",
)


@given(st.lists(st.tuples(st.integers(0, FULL.count("\n")), st.sampled_from([*VALUES, None]))))
def test_a_mangled_recipe_loads_or_gives_our_error(tmp_path_factory, edits):
    lines = FULL.split("\n")
    for index, value in edits:
        key = lines[index].partition("=")[0].strip("[] ")
        lines[index] = f"{key} = {value}" if key and value else ""
    folder = tmp_path_factory.getbasetemp() / "mangled"
    try:
        outcome = load(folder, "\n".join(lines)).file
    except BuildtoolError as error:
        outcome = error.message
    assert str(folder) in str(outcome)


@pytest.mark.parametrize(
    ("use", "definition"),
    [
        ('include-dirs = ["{inputs.dep}"]', '[platform."*-x64".inputs.dep]\npath = "."'),
        ('enzyme = ["step"]', '[platform."*-x64".enzyme.step]\nsource = "step.cc"'),
    ],
)
def test_a_fault_of_some_platforms_names_them_and_the_way_out(tmp_path, use, definition):
    file = hello_project(tmp_path, f"{use}\n{definition}\n") / "recipe.toml"
    with pytest.raises(UsageError, match=r"concerns linux-aarch64, .*win-arm64") as raised:
        load_recipe(file)
    assert "x64" not in raised.value.message.partition("concerns")[2]
    assert raised.value.hint.startswith("add an [")
    assert "build.platforms" in raised.value.hint
    file.write_text(file.read_text() + '[build]\nplatforms = ["*-x64"]')
    assert "linux-x64" in load_recipe(file).by_platform


@pytest.mark.parametrize(
    ("line", "hint"),
    [('on-missing = "7"', "without quotes"), ("on-missing =\u00a07", r"character U\+00A0")],
)
def test_a_slip_that_is_hard_to_see_is_named(tmp_path, line, hint):
    folder = hello_project(tmp_path, f'[stubs.vendor]\nsymbols = "vendor.symbols"\n{line}')
    with pytest.raises(UsageError, match=hint):
        load_recipe(folder / "recipe.toml")


def test_an_option_may_be_a_number_in_quotes(tmp_path):
    recipe = '[build]\nsystem = "cmake"\noptions.STANDARD = "17"\n[[library]]\nname = "a"'
    (tmp_path / "recipe.toml").write_text(f'[project]\nname = "a"\nversion = "1"\n{recipe}')
    assert load_recipe(tmp_path / "recipe.toml").common.build.options == {"STANDARD": "17"}
