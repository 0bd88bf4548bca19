"""Keeps a build tree between runs, and makes sure that it gives what a new one would.

The ledger has a step for each phase, and with Ninja one for each command. A change to anything
that the configuration read starts it again in an empty folder. See docs/rebuilding.md.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from buildtool.base import cache, cache_location, files, progress, reads, tracing
from buildtool.base.errors import BuildtoolError, CompileError
from buildtool.base.reads import Read, Recording
from buildtool.base.tracing import Trace
from buildtool.compile import steps
from buildtool.compile.model import Job
from buildtool.compile.systems import ninja_steps
from buildtool.compile.systems.layout import Layout
from buildtool.compile.systems.mirror import Mirror
from buildtool.compile.systems.shims.config import LINKS, OBJECTS
from buildtool.compile.systems.workspace import System, Workspace
from buildtool.freshness import tracer
from buildtool.freshness.ledger import Ledger

_SETUP, _INSTALL, _DONE = "setup", "install", "done"
_UNSEEN = "unseen"
"""This step marks a tree that had untraced writes, so that any change starts it afresh."""


class Tree:
    """A project's build tree. `settings` hashes all that configuring can see besides files."""

    def __init__(
        self, job: Job, book: Ledger, system: System, mirrors: Sequence[Mirror], settings: str
    ) -> None:
        self._job, self._book, self._system = job, book, system
        self._mirrors, self._settings = mirrors, settings
        self._layout, self._is_complete = Layout(book.folder), True

    def update(self, make_workspace: Callable[[], Workspace], *, is_kept: bool) -> dict[Read, str]:
        """Brings the tree up to date, incrementally if `is_kept`. Returns all that was read."""
        book = self._book
        book.withhold()
        if book.steps:
            for mirror in self._mirrors:
                mirror.update()
            book.find_changes()
        if book.reuse(_DONE) == self._settings and all(map(book.is_current, book.steps)):
            return book.save()
        for name in (_DONE, _INSTALL):
            self._undo(book.steps.pop(name).outputs if name in book.steps else ())
        started = time.time_ns()
        try:
            is_known = is_kept and book.steps and _UNSEEN not in book.steps
            if not (is_known and self._build_on(make_workspace())):
                self._start_afresh()
                self._build_on(make_workspace()) if is_kept else self._build(make_workspace())
            self._install(make_workspace())
        except BuildtoolError:
            self._save("")  # Correcting one file should not cost a whole build.
            raise
        for path in (book.folder / OBJECTS).iterdir():
            if path.stat().st_mtime_ns < started - 2_000_000_000:
                path.unlink()
        return self._save(self._settings)

    def run_tests(self, workspace: Workspace) -> None:
        """Runs the project's test suite, and leaves nothing of it for a later build to see."""
        assert self._system.test
        book, trace = self._book, self._trace()
        try:
            with reads.recording(), tracing.tracing(trace):
                self._system.test(workspace)
        except BaseException:
            trace.has_unseen_writes = True  # Its logs stay, for the user to read.
            raise
        finally:
            if trace.has_unseen_writes:
                book.add(_UNSEEN, Recording())
                book.save()
        if self._system.configure:
            written = tracer.merged(trace.groups.values()).written
            self._undo(ninja_steps.remove_unknown(book, written))

    def _save(self, result: str) -> dict[Read, str]:
        book, inside = self._book, os.path.join(self._book.folder, "")
        if not self._is_complete:
            book.steps.clear()
            reads.replay({}, is_complete=False)
        book.add(_DONE, Recording(), result=result if self._is_complete else "")
        book.look_again(lambda read: read[1].startswith(inside))
        found = book.save()
        cache.record_size(book.folder, self._size())
        return found

    def _size(self) -> int:
        others = set(self._book.folder.iterdir()) - {mirror.folder for mirror in self._mirrors}
        return sum(map(files.tree_size, others)) + sum(mirror.size for mirror in self._mirrors)

    def _start_afresh(self) -> None:
        self._book.steps.clear()
        for path in self._book.folder.iterdir():
            if path.is_symlink() or path.is_file():
                path.unlink()
            elif path.name != OBJECTS:
                files.remove_tree(path)
        for mirror in self._mirrors:
            mirror.update()

    def _undo(self, paths: Sequence[str]) -> None:
        """Restores those of the paths that are in a mirror to their original state."""
        for mirror in self._mirrors:
            mirror.restore(paths)

    def _build(self, workspace: Workspace) -> None:
        with self._phase(_SETUP, self._trace()):
            if self._system.configure:
                self._system.configure(workspace)
            self._system.build(workspace)

    def _build_on(self, workspace: Workspace) -> bool:
        """Runs Ninja in the tree as it is. Returns false if its results cannot be trusted."""
        book = self._book
        self._undo([path for kind, path in book.changed if kind in ("file", "present")])
        for mirror in self._mirrors:
            mirror.restore(mirror.altered() - book.outputs())
        stale = ninja_steps.with_dependants(book, ninja_steps.outdated(book))
        removed = [book.steps[name].outputs for name in stale]
        self._undo(ninja_steps.discard(book, stale))
        is_set_up = (
            book.is_current(_SETUP)
            and book.reuse(_SETUP) == self._settings
            and set(book.steps[_SETUP].outputs).isdisjoint(p for each in removed for p in each)
        )
        if not is_set_up:
            self._configure(workspace)
        earlier, trace = ninja_steps.commands(book), self._trace(workspace)
        try:
            with self._recorded(trace):
                self._system.build(workspace)
        except BuildtoolError:
            ninja_steps.distrust(book, self._add_commands(workspace, trace))
            raise
        kept = earlier - self._add_commands(workspace, trace)
        if not is_set_up:
            ninja_steps.discard(book, ninja_steps.unvisited(book, kept, trace.groups))
        was_remade = all(not each or any(map(os.path.lexists, each)) for each in removed)
        return (was_remade or not is_set_up) and self._is_sound(kept & book.steps.keys(), trace)

    def _configure(self, workspace: Workspace) -> None:
        """Configures in an empty build folder, and keeps the objects that are still current."""
        book, build_dir = self._book, self._layout.build_dir
        others = book.steps.keys() - ninja_steps.compiles(book)
        self._undo([path for name in others for path in book.steps.pop(name).outputs])
        files.remove_tree(book.folder / LINKS)
        (book.folder / LINKS).mkdir()
        # After a configuration that failed, the objects are still in the earlier folder.
        if not (earlier := book.folder / "earlier").exists() and build_dir.exists():
            files.rename(build_dir, earlier)
        files.remove_tree(build_dir)
        assert self._system.configure
        with self._phase(_SETUP, self._trace()):
            self._system.configure(workspace)
        ninja_steps.carry_over(book, earlier, build_dir)
        files.remove_tree(earlier)

    def _add_commands(self, workspace: Workspace, trace: Trace) -> set[str]:
        """Records the commands that Ninja ran as steps, and returns their names."""
        book, written = self._book, tracer.merged(trace.groups.values()).written
        groups = {
            key: tracer.without_own_files(each, written) for key, each in trace.groups.items()
        }
        if trace.has_unseen_writes:
            book.add(_UNSEEN, Recording())
        # A command that uses the terminal runs in Ninja's own group, and so counts as setup.
        own, setup, build_dir = (
            groups.pop("", Recording()),
            book.steps[_SETUP],
            self._layout.build_dir,
        )
        opened = (r for r in own.reads if r[0] in ("file", "names") and not _is_in(r[1], build_dir))
        outputs = ninja_steps.remaining(own.written, self._layout.mirror)
        merged = Recording(dict.fromkeys((*setup.reads, *opened)))
        book.add(_SETUP, merged, sorted({*setup.outputs, *outputs}), setup.result)
        return ninja_steps.add(book, groups.values(), (workspace.tools.cc, workspace.tools.cxx))

    def _is_sound(self, kept: set[str], trace: Trace) -> bool:
        """Returns whether the mirrors, and the reads of the `kept` commands, are undisturbed."""
        book, new = self._book, tracer.merged(trace.groups.values())
        touched = {r for name in kept for r in book.steps[name].reads if r[1] in new.written}
        made = book.outputs()
        return not any(map(book.has_moved, touched)) and all(
            mirror.is_intact(path)
            for kind, path in new.reads
            for mirror in self._mirrors
            if kind == "file" and path.startswith(mirror.prefix) and path not in made
            if path not in new.written
        )

    def _install(self, workspace: Workspace) -> None:
        # Installing fails on the first file of a target that was not built.
        if not self._system.install or self._job.plan.settings.build.targets:
            return
        if self._system.configure:
            files.remove_tree(self._layout.stage)
        trace = self._trace(writable=[*map(Path, cache_location.prefixes())])
        with cache.scratch() as temporary:
            variables = {**workspace.environment, "TMPDIR": str(temporary), "CCACHE_DISABLE": "1"}
            confined = replace(workspace, environment=variables, is_confined=bool(trace.tracer))
            with self._phase(_INSTALL, trace):
                try:
                    self._system.install(confined)
                except CompileError:
                    if not trace.denied:
                        raise
        denied = sorted({path for path in trace.denied if "__pycache__" not in path})
        if denied:
            progress.warn(
                f"the project's install step was kept from writing to {progress.listed(denied)}."
                " Binaries that it did not install come from the build tree; name any missing"
                " headers in package.headers."
            )

    def _trace(self, workspace: Workspace | None = None, writable: Sequence[Path] = ()) -> Trace:
        layout = self._layout
        watched = [layout.mirror, layout.generated, layout.build_dir, layout.stage]
        # The start of the compiler marks a command as a compile.
        watched += (workspace.tools.cc, workspace.tools.cxx) if workspace else ()
        return steps.new_trace(self._job, [*watched, layout.folder / LINKS], writable)

    @contextmanager
    def _recorded(self, trace: Trace) -> Iterator[Recording]:
        with reads.recording() as recording, tracing.tracing(trace):
            try:
                yield recording
            finally:
                self._is_complete &= recording.is_complete

    @contextmanager
    def _phase(self, name: str, trace: Trace) -> Iterator[None]:
        """Records everything that the block runs as one step of the ledger."""
        result = ""
        with self._recorded(trace) as recording:
            try:
                yield
                result = self._settings
            finally:
                every = tracer.merged([recording, *trace.groups.values()])
                found = tracer.without_own_files(every)
                # A change to the mirror has to be undone even if it was a removal.
                in_mirror = (path for path in found.written if _is_in(path, self._layout.mirror))
                outputs = {*ninja_steps.remaining(found.written, self._book.folder), *in_mirror}
                self._book.add(name, found, sorted(outputs), result)


def _is_in(path: str, folder: Path) -> bool:
    return f"{path}{os.sep}".startswith(os.path.join(folder, ""))
