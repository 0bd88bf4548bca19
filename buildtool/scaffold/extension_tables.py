"""What the readers of extension modules share."""

import re
from collections.abc import Sequence

from buildtool.base import python_abi
from buildtool.recipe.extensions import is_module_name
from buildtool.scaffold.draft import Table

DEFINITION = re.compile(r"\b(?:PyInit_|(?:PYBIND11|NB)_MODULE\s*\(\s*)(\w+)")


def table_for(module: str, limited_api: str) -> Table:
    abi = python_abi.parse(limited_api)
    stable = {"limited-api": f"3.{max(abi.minor, python_abi.OLDEST_MINOR)}"} if abi else {}
    return {"name": module, "module": module, **stable}


def distinct(tables: Sequence[Table]) -> tuple[Table, ...]:
    """A build file may define a module in several branches. A wheel has one tag for all."""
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
