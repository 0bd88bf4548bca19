"""Makes and tests the files of a build.

A new wheel is packed and tested in the cache, so it reaches the output folder only if it is whole
and has not failed its test.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from buildtool import testing
from buildtool.base import cache, cache_upkeep, files, parallel, progress, reads
from buildtool.base.errors import EXPECTED, TestError, reportable
from buildtool.pack.conda import pack_conda
from buildtool.pipeline import receipts, stages
from buildtool.pipeline.model import AUDITED_ONLY, Options, Result, Task
from buildtool.running.runners import can_run


def run_all(tasks: Sequence[Task], options: Options) -> list[Result]:
    """Runs the tasks in parallel, trims the cache, and returns a result for each task."""
    cache_upkeep.limit()  # This reports a malformed size limit now, and not after the work.
    if options.rebuild:
        cache.distrust_stamps()
    # There are more threads than jobs, because some only wait for a download. Job slots limit the
    # work that needs a processor.
    workers = 2 * parallel.jobs()
    results = parallel.map_parallel(lambda task: _run(task, options), tasks, workers=workers)
    cache_upkeep.evict()
    return results


def _run(task: Task, options: Options) -> Result:
    """Runs one task. A `BuildtoolError` or an `OSError` becomes a failed result."""
    started = time.monotonic()
    try:
        with progress.scope(task.result.title if task.plan else "fallback", task.log):
            is_current = task.result.status == "up-to-date"
            result = _tested(task.wheel, task, task.result) if is_current else _make(task, options)
    except EXPECTED as error:
        failure = reportable(error)
        result = replace(task.result, status="failed", file=None, checked=None, error=failure)
    return replace(result, seconds=time.monotonic() - started)


def _make(task: Task, options: Options) -> Result:
    """Builds the file, tests it if asked to, and puts it in the output folder."""
    result = replace(task.result, status="built", file=task.wheel, checked=AUDITED_ONLY)
    with cache.scratch() as staging:
        staged = staging / task.wheel.name
        with reads.recording() as recording:
            if task.plan:
                stages.make_wheel(task.plan, staged)
            else:
                stages.make_fallback(task.recipe, staged)
        # Look up the states before moving the wheel, which changes the times of the folders that it
        # moves into.
        found = receipts.settled(recording.reads, task.started_ns)
        if options.test:
            try:
                result = _tested(staged, task, result)
            except TestError as error:
                files.move_file(staged, kept := task.log.with_name(staged.name))
                message = f"{error.message}\n  The wheel was kept as {kept}"
                raise TestError(message, hint=error.hint) from None
        if options.format == "conda":
            return replace(result, file=pack_conda(staged, options.out))
        files.move_file(staged, task.wheel)
    if recording.is_complete:
        receipts.write(task.receipt_key, task.wheel, found)
    else:
        receipts.discard(task.receipt_key)
    return result


def _tested(wheel: Path, task: Task, result: Result) -> Result:
    """Tests the wheel, and returns `result` with a record of what the test did."""
    verdict = testing.test_wheel(wheel, neighbours=task.wheel.parent)
    detail = verdict.detail
    if task.plan and task.plan.tests_project:
        has_run = can_run(task.plan.platform)
        detail += f"; the project's own tests {'passed' if has_run else 'cannot run here'}"
    return replace(result, checked=verdict.level, detail=detail)
