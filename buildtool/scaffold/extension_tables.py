"""Helpers for making `[[extension]]` tables, shared by the readers of extension modules."""

import re
from collections.abc import Sequence

from buildtool.base import python_abi
from buildtool.recipe.extensions import is_module_name
from buildtool.scaffold.draft import Table

DEFINITION = re.compile(r"\b(?:PyInit_|(?:PYBIND11|NB)_MODULE\s*\(\s*)(\w+)")


def table_for(module: str, limited_api: str) -> Table:
    """Returns the start of a module's table. `limited_api` is a Python version, or empty.

    A version older than buildtool supports is raised to the oldest that it does.
    """
    abi = python_abi.parse(limited_api)
    stable = {"limited-api": f"3.{max(abi.minor, python_abi.OLDEST_MINOR)}"} if abi else {}
    return {"name": module, "module": module, **stable}


def distinct(tables: Sequence[Table]) -> tuple[Table, ...]:
    """Returns the first table for each module, leaving out modules with invalid names.

    A build file may define one module in several branches. `limited-api` is kept only if all the
    tables agree on it, because a wheel has one tag for all its modules.
    """
    limits = {str(each.get("limited-api")) for each in tables}
    kept = {
        str(each["module"]).lower(): each
        for each in reversed(tables)
        if is_module_name(str(each["module"]))
    }.values()
    return tuple(
        {key: value for key, value in each.items() if key != "limited-api" or len(limits) == 1}
        for each in reversed(kept)
    )
