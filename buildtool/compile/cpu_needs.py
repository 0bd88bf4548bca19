"""Warns about code that needs CPU features which the wheel does not declare."""

import functools
import re
from collections.abc import Iterable

from buildtool.base import cache, cpu_features, progress, reads, tracing
from buildtool.compile.model import Job
from buildtool.toolchain import flags
from buildtool.toolchain.compiler import Words
from buildtool.toolchain.running import run_compiler


def check(job: Job, name: str, machine_flags: Iterable[Words]) -> None:
    """Warns if every file of the binary `name` is compiled for an undeclared CPU feature.

    `machine_flags` holds the CPU flags of each of the binary's source files. A feature that only
    some files use gives no warning, since the project presumably tests the CPU before calling them.
    """
    groups = set(machine_flags)
    if not groups or not all(groups):
        return
    known = cpu_features.of_architecture(job.plan.platform.arch)

    @functools.cache
    def features(words: Words) -> set[str]:
        macros = _macros(job, words)
        return {name for name, feature in known.items() if feature["macro"] in macros}

    declared = cpu_features.named(job.plan.settings.build.cpu_features, job.plan.recipe.file)
    implying = tuple(known[each]["flag"] for each in declared if "flag" in known.get(each, ()))
    needed = set.intersection(*map(features, groups)) - features(implying) - set(declared)
    if needed:
        listed = ", ".join(f'"{each}"' for each in known if each in needed)
        progress.warn(
            f"all of '{name}' is compiled with {' '.join(min(groups))}, so it may crash on the"
            f" older CPUs that {job.plan.platform.name} includes. Add {listed} to"
            " build.cpu-features, and the loader will check for them."
        )


def _macros(job: Job, words: Words) -> set[str]:
    """Returns the names of the macros that the compiler predefines under these flags."""
    with cache.scratch() as work, reads.recording(), tracing.tracing(None):
        (work / "empty.c").touch()
        asking = flags.parse([*words, "-E", "-dM", "empty.c"])
        what = f"asking the compiler what {' '.join(words)} needs"
        answer = run_compiler(
            job.toolchain, asking, is_cxx=False, what=what, cwd=work, is_logged=False
        )
    return set(re.findall(r"^#define (\w+)", answer.stdout, re.MULTILINE))
