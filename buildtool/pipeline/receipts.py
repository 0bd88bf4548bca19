"""Decides whether a wheel is up to date, without running or even importing any stage.

A receipt lists everything that was read to make the wheel, and what each read found. It only saves
time: without one the stages run, and compare their own reads to decide which steps to redo.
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
    """Returns the key of a wheel's receipt.

    It covers what the recorded reads do not: buildtool's own code, the parsed recipe and its input
    recipes, the build's variant, the wheel's path and two environment variables.
    """
    target = plan and (plan.platform, plan.variant)
    variables = [os.environ.get(name) for name in ("SOURCE_DATE_EPOCH", NO_TRACING_VARIABLE)]
    return digests.digest(_own_code(), recipe, graph.all_inputs(recipe), target, wheel, variables)


def is_current(receipt_key: str) -> bool:
    """Returns whether the receipt exists, and each read in it would find the same today."""
    try:
        known = states.from_rows(json.loads(_file(receipt_key).read_bytes()))
        is_same = bool(known) and all(states.state(read) == known[read] for read in known)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False
    with suppress(OSError):
        os.utime(_file(receipt_key))  # Eviction takes this time as that of the last use.
    return is_same


def settled(found: Mapping[Read, str | None], started_ns: int) -> dict[Read, str]:
    """Returns the state of each of a build's reads, leaving out those inside the cache.

    A file that may have changed since `started_ns` gets a state that will never match.
    """
    ours = cache_location.prefixes()
    outside = {read: known for read, known in found.items() if not read[1].startswith(ours)}
    return states.settled(outside, started_ns)


def write(receipt_key: str, wheel: Path, found: Mapping[Read, str]) -> None:
    """Saves a receipt with the reads in `found`, and with the state of the wheel itself."""
    own: Read = ("file", str(wheel))
    rows = states.to_rows({**found, own: states.state(own)})
    files.write_file(_file(receipt_key), json.dumps(rows))


def discard(receipt_key: str) -> None:
    """Deletes the receipt, if there is one, so that the next build runs the stages."""
    _file(receipt_key).unlink(missing_ok=True)


def _file(receipt_key: str) -> Path:
    return cache_location.root() / "receipts" / f"{receipt_key}.json"


@functools.cache
def _own_code() -> str:
    """Returns a digest of the sizes, times and inodes of buildtool's own files."""
    entries = (each for name in ALL_CODE for each in source_tree.walk(PACKAGE_DIR.parent / name))
    return digests.digest(sorted(digests.stamp(each.stat()) for each in entries))
