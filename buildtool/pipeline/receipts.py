"""Tells that a wheel is up to date without running, or even importing, any stage.

A receipt lists all that was read to make the wheel. It only saves time: without one the stages
run, and decide in the same way which of their steps to redo.
"""

import functools
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from buildtool.base import cache_location, digests, files, source_tree
from buildtool.base.environment import NO_TRACING_VARIABLE
from buildtool.base.reads import Read
from buildtool.base.resources import ALL_CODE, PACKAGE_DIR
from buildtool.freshness import states
from buildtool.plan import Plan
from buildtool.recipe import graph
from buildtool.recipe.model import Recipe


def key(recipe: Recipe, plan: Plan | None, wheel: Path) -> str:
    target = plan and (plan.platform, plan.variant)
    variables = [os.environ.get(name) for name in ("SOURCE_DATE_EPOCH", NO_TRACING_VARIABLE)]
    return digests.digest(_own_code(), recipe, graph.all_inputs(recipe), target, wheel, variables)


def is_current(receipt_key: str) -> bool:
    try:
        known = states.from_rows(json.loads(_file(receipt_key).read_bytes()))
        is_same = bool(known) and all(states.state(read) == known[read] for read in known)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
    with suppress(OSError):
        os.utime(_file(receipt_key))  # Eviction goes by this time.
    return is_same


def settled(found: Mapping[Read, str | None], started_ns: int) -> dict[Read, str]:
    """The states of a build's reads. What is in the cache does not count."""
    ours = cache_location.prefixes()
    outside = {read: known for read, known in found.items() if not read[1].startswith(ours)}
    return states.settled(outside, started_ns)


def write(receipt_key: str, wheel: Path, found: Mapping[Read, str]) -> None:
    own: Read = ("file", str(wheel))
    rows = states.to_rows({**found, own: states.state(own)})
    files.write_file(_file(receipt_key), json.dumps(rows))


def discard(receipt_key: str) -> None:
    _file(receipt_key).unlink(missing_ok=True)


def _file(receipt_key: str) -> Path:
    return cache_location.root() / "receipts" / f"{receipt_key}.json"


@functools.cache
def _own_code() -> str:
    entries = (each for name in ALL_CODE for each in source_tree.walk(PACKAGE_DIR.parent / name))
    return digests.digest(sorted(digests.stamp(each.stat()) for each in entries))
