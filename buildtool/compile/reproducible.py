"""The flags and variables that make a compile the same in every folder, for every user."""

import os
from collections.abc import Mapping
from pathlib import Path

from buildtool.base import cache
from buildtool.base.environment import VOLATILE_VARIABLES
from buildtool.compile.model import Job

_JANUARY_1980 = "315532800"


def path_flags(job: Job, extra: Mapping[Path, str] | None = None) -> list[str]:
    """Returns the flags that keep this machine's folders out of `__FILE__`, and so the wheel.

    `extra` maps further folders to the labels that replace them.
    """
    labels = {
        cache.root(): "cache",
        cache.root().resolve(): "cache",
        **{folder: f"inputs/{name}" for name, folder in job.inputs.folders.items()},
        **{each.root: "prefix" for each in job.inputs.prefixes},
        job.plan.recipe.folder: ".",
        **(extra or {}),
    }
    return job.toolchain.path_flags(labels)


def environment(job: Job) -> dict[str, str | None]:
    """Returns the environment variables for a compile. A value of `None` unsets the variable."""
    variables = {
        **dict.fromkeys(sorted(VOLATILE_VARIABLES)),
        **job.toolchain.environment,
        "SOURCE_DATE_EPOCH": source_date_epoch(),
    }
    if job.plan.launcher:
        # Lets builds whose caches are in different places share a launcher's store.
        variables["CCACHE_BASEDIR"] = os.environ.get("CCACHE_BASEDIR", str(cache.root()))
        variables["CCACHE_NOHASHDIR"] = "1"
        # ccache's direct mode does not notice a new header that hides an old one.
        variables |= {"CCACHE_NODIRECT": "1", "CCACHE_DIRECT": None}
        if job.plan.rebuilds:
            variables |= {"CCACHE_RECACHE": "1", "SCCACHE_RECACHE": "1"}
    return variables


def source_date_epoch() -> str:
    """Returns the Unix time that `__DATE__` and `__TIME__` expand to."""
    return os.environ.get("SOURCE_DATE_EPOCH") or _JANUARY_1980
