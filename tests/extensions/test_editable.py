"""`pip install -e .`, and uv's equivalent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import buildtool, write_files
from support.extensions import IN_C
from support.systems import replace_in
from support.targets import environment, run_python

PYPROJECT = """
    [build-system]
    requires = ["native-buildtool"]
    build-backend = "buildtool.backend"

    [project]
    name = "sums"
    version = "1.0"

    [tool.buildtool]
    package = { python = "own", modules = ["src/helpers"] }
    library = [{ name = "plain", sources = ["plain.c"] }]

    [[tool.buildtool.extension]]
    name = "in_c"
    module = "helpers.in_c"
    sources = ["in_c.c"]
    limited-api = "3.9"
"""
INSTALLERS = {
    "pip": [sys.executable, "-m", "pip", "install", "--no-index"],
    "uv": [Path(sys.executable).with_name("uv"), "pip", "install", "--offline", "--no-cache"],
}


@pytest.mark.parametrize("installer", INSTALLERS)
def test_python_edits_show_at_once_and_native_ones_after_a_build(installer, tmp_path):
    files = {
        "pyproject.toml": PYPROJECT,
        "in_c.c": IN_C,
        "plain.c": "int plain(void) { return 1; }\n",
        "own/__init__.py": "WORD = 'old'\n",
        "src/helpers/__init__.py": "from .in_c import add\n",
        "src/helpers/gone.py": "",
    }
    project, made = (
        write_files(tmp_path / "my projé", files),
        environment("linux-x64", tmp_path / "env"),
    )
    command = [
        *INSTALLERS[installer],
        "--no-build-isolation",
        "--prefix",
        made.folder,
        "-e",
        project,
    ]
    subprocess.run(command, check=True, env={**os.environ, "VIRTUAL_ENV": sys.prefix})
    code = """
        import importlib.util, helpers, sums
        has = [bool(importlib.util.find_spec(name)) for name in ("helpers.gone", "sums.new")]
        print(helpers.add(2, 3), sums.load().plain(), sums.WORD, *has)
    """
    assert run_python(made, code).stdout == "5 1 old True False\n"

    write_files(project, {"own/__init__.py": "WORD = 'newer'\n", "own/new.py": ""})
    (project / "src/helpers/gone.py").unlink()
    replace_in(project / "in_c.c", "a + b", "a * b")
    replace_in(project / "plain.c", "1", "7")
    assert run_python(made, code).stdout == "5 1 newer False True\n"
    buildtool("build", cwd=project)
    assert run_python(made, code).stdout == "6 7 newer False True\n"
