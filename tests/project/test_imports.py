"""The layers of docs/architecture.md, and the other rules that it gives for the code's layout."""

import ast
import importlib.util
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from support.cli import REPOSITORY

LAYERS = (
    *("buildtool.base", "buildtool.binary", "buildtool.toolchain", "buildtool.freshness"),
    *("buildtool.running", "stubgen", "buildtool.relay", "buildtool.recipe", "buildtool.plan"),
    *("buildtool.inputs", "buildtool.generate"),
    *("buildtool.compile", "buildtool.audit", "buildtool.pack", "buildtool.testing"),
    *("buildtool.publish", "buildtool.pipeline", "buildtool.workflows", "buildtool.scaffold"),
    *("buildtool.cli", "buildtool.backend", "buildtool.__main__"),
)
LOADER = "buildtool.loader"
COMMANDS = ("buildtool.cli", "buildtool.base.entry_point", "stubgen.cli", "stubgen.__main__")
UP_TO_DATE_CHECK = (
    *("buildtool.pipeline.__init__", "buildtool.recipe.project", "buildtool.recipe.extensions"),
    *("buildtool.base.cache_location", "buildtool.base.errors"),
)
# A shim starts once for each compile, and the index reader does not load under Wine.
OTHER_LATE_IMPORTERS = ("buildtool.compile.systems.shims", "buildtool.inputs.index")
# Most builds need none of these, and together they take a fifth of a second to import.
SLOW_LIBRARIES = ("abi3info", "distlib", "repairwheel", "requests", "urllib.request", "yaml")
ASKS_WHICH_TOOLCHAIN = re.compile(
    r"""[=!]= "(zig|system|gnu|msvc)"|\.syntax\b|\b(Zig|Gnu|Msvc)Toolchain\b|\bis_(zig|msvc)\b"""
)


@pytest.fixture(scope="module")
def texts():
    paths = (p for name in ("buildtool", "stubgen") for p in (REPOSITORY / name).rglob("*.py"))
    named = {".".join(p.relative_to(REPOSITORY).with_suffix("").parts): p for p in sorted(paths)}
    return {name: path.read_text("utf-8") for name, path in named.items()}


@pytest.fixture(scope="module")
def modules(texts):
    return {name: ast.parse(text) for name, text in texts.items() if name != "buildtool.__init__"}


def imports(module, tree):
    """The full name of all that is imported. A package's module is named `PACKAGE.__init__`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(written, module.rpartition(".")[0])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def layer(module):
    return next((i for i, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}.")), None)


def backward_imports(module, tree):
    return [name for name in imports(module, tree) if (layer(name) or 0) > layer(module)]


def test_no_module_imports_a_later_layer(modules):
    ours = {name: tree for name, tree in modules.items() if not name.startswith(LOADER)}
    assert [name for name in ours if layer(name) is None] == []
    assert {n: found for n, tree in ours.items() if (found := backward_imports(n, tree))} == {}


@pytest.mark.parametrize(
    ("module", "line", "found"),
    [
        ("buildtool.base.files", "import buildtool.pack.wheel", ["buildtool.pack.wheel"]),
        ("buildtool.base.files", "from ..pack import wheel", ["buildtool.pack.wheel"]),
        ("buildtool.base.__init__", "from .. import pack", ["buildtool.pack"]),
        ("buildtool.plan", "def f():\n from . import cli", ["buildtool.cli"]),
        ("buildtool.toolchain.zig.clang", "from ...audit import x", ["buildtool.audit.x"]),
        ("buildtool.pack.wheel", "from ..base import files", []),
    ],
)
def test_every_spelling_of_a_backward_import_is_found(module, line, found):
    assert backward_imports(module, ast.parse(line)) == found


def test_the_loader_imports_only_itself_and_the_standard_library(modules):
    needed = {i for n, tree in modules.items() if n.startswith(LOADER) for i in imports(n, tree)}
    others = {name.partition(".")[0] for name in needed if not name.startswith(f"{LOADER}.")}
    assert others <= sys.stdlib_module_names
    written = (
        node for n, tree in modules.items() if n.startswith(LOADER) for node in ast.walk(tree)
    )
    absolute = (n.module for n in written if isinstance(n, ast.ImportFrom) and not n.level)
    assert [name for name in absolute if name.startswith("buildtool")] == []


def test_only_the_command_lines_print(modules):
    printing = {
        name
        for name, tree in modules.items()
        if any(each.partition(".")[0] in ("click", "rich") for each in imports(name, tree))
    }
    assert [name for name in printing if not name.startswith(COMMANDS)] == []


def test_imports_are_at_the_top_except_at_the_borders(modules):
    borders = (LOADER, *COMMANDS, *UP_TO_DATE_CHECK, *OTHER_LATE_IMPORTERS)
    late = {
        (name, imported)
        for name, tree in modules.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef) and not name.startswith(borders)
        for imported in imports(name, node)
        if not imported.startswith(SLOW_LIBRARIES)
    }
    assert late == set()


def test_the_stages_import_no_slow_library():
    code = "import sys, buildtool.cli.build, buildtool.pipeline.stages; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(SLOW_LIBRARIES) & set(loaded) == set()


def test_few_lines_ask_which_toolchain_is_in_use(texts):
    outside = (text for name, text in texts.items() if not name.startswith("buildtool.toolchain"))
    lines = [line for text in outside for line in text.splitlines()]
    assert len(list(filter(ASKS_WHICH_TOOLCHAIN.search, lines))) <= 5


def test_no_two_classes_share_a_name(modules):
    homes = defaultdict(list)
    for name, tree in modules.items():
        for node in () if name.startswith(LOADER) else tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    # One is public, and the other is named after the recipe's table.
    shared = {"Library": ["buildtool.recipe.model", "stubgen.model"]}
    assert {name: found for name, found in homes.items() if len(found) > 1} == shared


def test_no_module_is_long(texts):
    assert [name for name, text in texts.items() if text.count("\n") > 260] == []
