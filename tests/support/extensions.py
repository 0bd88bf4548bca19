"""Small projects with extension modules."""

import json
import shutil
from pathlib import Path

from support.cli import REPOSITORY, buildtool, write_files

MODULES = REPOSITORY / "tests/extensions/modules"
IN_C = (MODULES / "in_c.c").read_text()
STYLES = ("in_c", "in_cython", "in_pybind11", "in_nanobind")
REQUIRES = ("cython==3.3.2", "nanobind==3.1.0", "pybind11==3.1.0")


def styles_project(folder, system="sources", styles=STYLES[:1], *, limited_api=None, build=""):
    """`build` has further lines for that table."""
    shutil.copytree(MODULES, folder, dirs_exist_ok=True)
    lines = ['project = { name = "styles", version = "1.0", requires-python = ">=3.10" }']
    lines += ['test.script = "check.py"', "[build]", f'system = "{system}"', build]
    lines += [f'options.STYLES = "{";".join(styles)}"'] * (system != "sources")
    for name in styles:
        lines += ["[[extension]]", f'name = "{name}"']
        lines += [f'sources = ["{name}.*"]'] * (system == "sources")
        lines += [f'limited-api = "{limited_api}"'] * bool(limited_api)
    wanted = [each for each in REQUIRES if f"in_{each.partition('=')[0]}" in styles]
    requires = f"[build-system]\nrequires = {json.dumps(['setuptools', *wanted])}\n"
    return write_files(folder, {"recipe.toml": "\n".join(lines), "pyproject.toml": requires})


def build_all(folder, *arguments, **options):
    """Returns the results by platform and Python, with each `file` as a path."""
    done = buildtool("build", "--json", *arguments, cwd=folder, **options)
    return {
        (each["platform"], each["python"]): {**each, "file": each["file"] and Path(each["file"])}
        for each in json.loads(done.stdout)["results"]
    }
