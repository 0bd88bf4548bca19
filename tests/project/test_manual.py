"""The manual's links lead somewhere, and its commands and examples run.

The examples of xla-extra.md and enzyme.md run beside those features' own tests.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import jsonschema
import pytest

from buildtool.cli import root
from support.cli import REPOSITORY, buildtool, write_files
from support.manual import PAGES, blocks, commands, text_of
from support.targets import compile_c, environment, run_python

# Their words are checked, but they don't run here.
NOT_RUN = {
    "buildtool publish dist --to pypi": "would upload to the public index",
    "git tag": "would push",
    "pip install .": "test_installed.py",
    "ci/": "how these tests are started",
    "buildtool build --format conda": "release/test_conda.py",
    "conda install": "release/test_conda.py",
    "cibuildwheel ": "release/test_cibuildwheel.py",
    "python -m build": "release/test_backend.py",
    "buildtool build xla-extra": "flagship/test_xla_extra.py",
    'pip install --find-links dist "xla-extra': "flagship/test_xla_extra.py",
}
VENDOR = "int vendor_open(void) { return 0; }"
NEEDS_NEW_GLIBC = """
    int pthread_create();
    int start(void) { return pthread_create(0, 0, 0, 0); }
"""


def shell(command, folder, expect=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # pip installs beside the project, not into this environment.
    target = {"PIP_TARGET": str(folder / "site-packages")} if command.startswith("pip ") else {}
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, "PATH": path, **target},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_commands(page, folder):
    to_run = [each for each in commands(page) if not each.startswith(tuple(NOT_RUN))]
    assert to_run
    return [shell(command, folder) for command in to_run]


@pytest.fixture(scope="module")
def hello(tmp_path_factory):
    """The project that the pages speak of, with the loader page's tables and code added."""
    features, package = blocks("docs/loader.md", "toml")
    recipe = blocks("docs/recipes.md", "toml")[0].replace("[build]\n", features)
    contents = {
        "recipe.toml": recipe.replace("avx2", "sse3").replace('"fma", ', "") + package,
        "hello.c": blocks("docs/cuda.md", "c")[0] + "int hello_answer(void) { return 42; }",
        "include/hello.h": "int hello_answer(void);",
        "python/__init__.py": blocks("docs/loader.md", "python")[1],
        "check.py": "import hello_native; assert hello_native.answer() == 42",
    }
    folder = write_files(tmp_path_factory.mktemp("hello"), contents)
    buildtool("build", cwd=folder)
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", text_of(page)):
        file, _, anchor = link.partition("#")
        target = (REPOSITORY / page).parent / (file or Path(page).name)
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_that_is_mentioned_exists(page):
    inline = re.findall(r"`(buildtool [^`]+)`", text_of(page))
    for line in (each for each in (*commands(page), *inline) if each.startswith("buildtool ")):
        _, name, *words = shlex.split(line)
        command = root.get_command(click.Context(root), name)
        parts = [command, *getattr(command, "commands", {}).values()]
        known = {option for part in parts for each in part.params for option in each.opts}
        assert set(re.findall(r"(?<![\w-])--[\w-]+", " ".join(words))) <= known, line


@pytest.mark.parametrize("name", root.list_commands(click.Context(root)))
def test_help_has_examples(name):
    assert f"buildtool {name}" in buildtool(name, "--help").stdout.partition("Examples:")[2]


@pytest.mark.parametrize("page", PAGES)
def test_recipes_and_their_parts_fit_the_schema(page):
    schema = json.loads(text_of("docs/recipe.schema.json"))
    for block in blocks(page, "toml"):
        table = {"project": {"name": "a", "version": "1"}, **tomllib.loads(block)}
        table.pop("build-system", None)
        jsonschema.validate(table, schema)


def test_the_readme_leads_from_an_empty_folder_to_wheels(tmp_path):
    assert "ran in Python" in "".join(run_commands("README.md", tmp_path))
    assert len(list(tmp_path.glob("dist/*.whl"))) == 3


def test_the_tutorial_ends_in_a_release(tmp_path):
    page = "docs/tutorial.md"
    languages = {"CMakeLists.txt": "cmake", "signals.h": "c", "signals.cu": "cuda"}
    write_files(tmp_path, {name: blocks(page, each)[0] for name, each in languages.items()})
    first, *others = commands(page)
    shell(first, tmp_path)
    [recipe], [check] = blocks(page, "toml"), blocks(page, "python")
    written, shown = tomllib.loads((tmp_path / "recipe.toml").read_text()), tomllib.loads(recipe)
    written["build"]["platforms"] = shown["build"]["platforms"]
    assert all(written[key] == shown[key] for key in shown.keys() - {"package", "test"})
    write_files(tmp_path, {"recipe.toml": recipe, "check.py": check})
    outputs = [shell(command, tmp_path) for command in others]
    assert outputs[0].count("ran in Python") == 3
    shell("PYTHONPATH=site-packages python check.py", tmp_path)


def test_the_python_examples(hello, tmp_path):
    made = environment("linux-x64", tmp_path, *hello.glob("dist/*linux*x86_64.whl"))
    for page in ("README.md", "docs/loader.md"):
        code = blocks(page, "python")[0] + "print(lib.hello_answer(), lib.hello_gpu_count() >= 0)"
        assert run_python(made, code).stdout == "42 True\n"


def test_the_extensions_and_bindings_pages(tmp_path):
    module = (REPOSITORY / "tests/extensions/modules/in_c.c").read_text().replace("in_c", "_core")
    write_files(
        tmp_path, {"recipe.toml": blocks("docs/extensions.md", "toml")[0], "core.c": module}
    )
    assert (
        "loaded hello_native._core" in buildtool("build", "--test", "--json", cwd=tmp_path).stdout
    )
    [recipe], [header], [use] = (
        blocks("docs/bindings.md", each) for each in ("toml", "c", "python")
    )
    source = f"{header}double norm(const point *p) {{ return p->x * p->x + p->y * p->y; }}"
    files = {"geometry.h": header, "geometry.c": source, "check.py": use}
    write_files(tmp_path, {**files, "recipe.toml": f'test.script = "check.py"\n{recipe}'})
    assert "check.py passed" in buildtool("build", "--test", "--json", cwd=tmp_path).stdout


def test_the_cuda_page(tmp_path):
    [source], [recipe] = blocks("docs/cuda.md", "c"), blocks("docs/cuda.md", "toml")
    write_files(tmp_path, {"hello.c": source, "recipe.toml": recipe})
    assert "ran in Python" in buildtool("build", "--test", cwd=tmp_path).stdout
    run_commands("docs/cuda.md", tmp_path)
    assert (tmp_path / "stubs" / "cublas_stub.lib").is_file()


def test_the_relay_page(tmp_path):
    [table] = run_commands("docs/relay.md", tmp_path)
    rows = re.findall(r"\.dll +(\d+) +(\d+)", table)
    assert len(rows) == 4
    for forwarded, left in rows:
        assert f"{forwarded} of {int(forwarded) + int(left)} |" in text_of("docs/relay.md")


def test_the_platforms_and_testing_pages(hello, tmp_path):
    project = shutil.copytree(hello, tmp_path / "hello")
    assert "ran in Python" in run_commands("docs/testing.md", project)[0]
    assert "win_amd64" in run_commands("docs/platforms.md", project)[-1]


def test_the_releasing_page(tmp_path):
    [backend] = (each for each in blocks("docs/releasing.md", "toml") if "build-system" in each)
    recipe = """
        [project]
        name = "hello-native"
        version = "1.0.0"
        [tool.buildtool]
        build.platforms = ["linux-x64", "macos-arm64"]
        library = [{ name = "hello", sources = ["hello.c"] }]
    """
    write_files(tmp_path, {"pyproject.toml": backend + recipe, "hello.c": VENDOR})
    run_commands("docs/releasing.md", tmp_path)
    for made in (".github/workflows/wheels.yml", "cibuildwheel.toml", "site-packages/hello_native"):
        assert (tmp_path / made).exists()


def test_the_stubs_page(tmp_path):
    compile_c("linux-x64", tmp_path / "libvendor.so.1", VENDOR, shared=True)
    [symbols], [program] = blocks("docs/stubs.md", "text"), blocks("docs/stubs.md", "python")
    contents = {
        "main.c": "int vendor_open(void); int main(void) { return vendor_open() != -1; }",
        "cudart.symbols": "cudaMalloc",
        "vendor.symbols": symbols,
        "example.py": program,
    }
    run_commands("docs/stubs.md", write_files(tmp_path, contents))
    shell("./a.out", tmp_path)
    assert "vendor_stub.lib" in shell("python example.py", tmp_path)


def test_the_audit_pages_report_is_the_real_one(tmp_path):
    write_files(tmp_path, {"foo.c": NEEDS_NEW_GLIBC})
    shell("gcc -shared -fPIC -O2 -nostartfiles foo.c -o libfoo.so", tmp_path)
    [command], [block] = commands("docs/audit.md"), blocks("docs/audit.md", "console")
    assert shell(command, tmp_path, expect=5) == block.partition("\n")[2]
