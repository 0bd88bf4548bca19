"""Compiles and links as steps of a ledger, so that each is redone only if what it read changed."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from buildtool.base import cache, digests, parallel, process, progress, reads
from buildtool.base.cache_location import prefixes
from buildtool.base.tracing import Trace
from buildtool.compile import advice
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.freshness import ledger, tracer
from buildtool.freshness.ledger import Ledger
from buildtool.toolchain import flags
from buildtool.toolchain.languages import UNSEEN_READS, WITH_OTHER_FILES

_PRELINKED = "prelinked.o"
_LINE_MARKER = re.compile(r'^#(?:line)? 1 "([^<"\n][^"\n]*)"', re.MULTILINE)


class Steps:
    """Runs one job's compiles and links, and reuses the results that are still current.

    Objects are kept in the ledger's folder, and the results of links in cache entries.
    """

    def __init__(self, job: Job, book: Ledger) -> None:
        self.job, self._book = job, book
        self._folder = os.path.join(book.folder, "")
        self._objects: set[str] = set()

    def compile(self, units: Sequence[tuple[Translator, str]]) -> list[str]:
        """Compiles the outdated sources in parallel, and returns the object of every source."""
        translators = {id(translator): translator for translator, _ in units}
        keys = {n: cache.digest(self.job.toolchain.identity, t) for n, t in translators.items()}
        names = [f"{cache.digest(keys[id(each)], source)}.o" for each, source in units]
        self._objects.update(names)
        pending = {n: u for n, u in zip(names, units, strict=True) if self._book.reuse(n) is None}

        # Their old states would make the new objects look damaged to the next build.
        outputs = {self._folder + name for name in pending}
        self._book.look_again(lambda read: read[1] in outputs)
        numbers = itertools.count(1)

        def compile_one(name: str) -> None:
            count = f" ({next(numbers)} of {len(pending)})" * (len(pending) > 1)
            self._book.run(name, lambda: self._compile(*pending[name], self._folder + name, count))

        parallel.map_parallel(compile_one, pending, workers=parallel.slots())
        return [self._folder + name for name in names]

    def link(self, key: str, work: Callable[[Path], None]) -> Path:
        """Runs `work` as the traced step `key`, and returns the cache entry with its output.

        `work` writes into the folder that it is given. It is skipped if an earlier result is still
        current.
        """

        def run() -> str:
            with cache.scratch() as folder:
                with tracer.traced(tracer.new_trace()):
                    work(folder)
                made = sorted(folder.iterdir())
                content = cache.digest([(path.name, digests.read_digest(path)) for path in made])
                cache.entry("links", content, lambda entry: [shutil.move(p, entry) for p in made])
            return content

        earlier = self._book.reuse(key)
        entry = (earlier and cache.find("links", earlier)) or cache.find(
            "links", self._book.run(key, run)
        )
        assert entry
        return entry

    def prelink(self, translator: Translator, objects: Sequence[str]) -> str:
        """Returns the extra object that a language makes from its objects: CUDA's device link."""
        program, words = translator.with_flags.command(())

        def work(folder: Path) -> None:
            process.run(
                [*program, *words, *translator.prelink, *objects, "-o", folder / _PRELINKED],
                what="linking the device code",
                cwd=self.job.plan.recipe.folder,
                env=translator.environment,
                hint="add the file that defines what is missing to the binary's sources.",
            )

        key = cache.digest(translator, [cache.file_digest(path) for path in objects])
        return str(self.link(key, work) / _PRELINKED)

    def verify(self, paths: Sequence[str]) -> bool:
        """Returns whether these objects are as they were compiled, and deletes any that are not."""
        ours = (path for path in paths if path.startswith(self._folder))
        damaged = [p for p in ours if digests.read_digest(p) != digests.file_digest(p)]
        for path in damaged:
            os.unlink(path)
        return not damaged

    def tidy(self) -> None:
        """Removes what earlier builds made and this one did not use."""
        self._book.drop_unused()
        for name in os.listdir(self._folder):
            if name.endswith((".o", ".o.text")) and name.removesuffix(".text") not in self._objects:
                os.unlink(self._folder + name)

    def _compile(self, translator: Translator, source: str, output: str, count: str) -> str:
        trace = new_trace(self.job)
        # Where reads cannot be traced, the preprocessed text shows whether the object is right.
        text = None if trace.tracer else self._preprocessed_digest(translator, source)
        note = Path(f"{output}.text")
        if text and _holds(note, text, output):
            reads.replay({}, is_complete=False)
            return ""
        toolchain, is_cxx = self.job.toolchain, translator.is_cxx
        arguments = toolchain.file_flags(Path(source), Path(output), is_cxx=is_cxx)
        if translator.takes_plain_files:
            arguments = [flags.input_file(source), *flags.parse(["-o", output])]
        with progress.task(f"compiling {os.path.basename(source)}{count}"), tracer.traced(trace):
            self._run(translator, source, arguments, is_logged=True)
        reads.note("file", output)
        if text:
            note.write_text(f"{text} {digests.read_digest(output)}", "ascii")
        return ""

    def _preprocessed_digest(self, translator: Translator, source: str) -> str | None:
        """Returns a hash of the preprocessed source, or `None` if that may miss some input."""
        if source.endswith(".s") or not translator.compiles_once:
            return None
        if any(word.startswith(WITH_OTHER_FILES) for word in translator.with_flags.command(())[1]):
            return None
        arguments = [*flags.parse(["-E"]), flags.input_file(source)]
        text = self._run(translator, source, arguments, is_logged=False).stdout
        for name in set(_LINE_MARKER.findall(text)):  # For the wheel's record of its sources.
            reads.file(self.job.plan.recipe.folder / name.replace("\\\\", "\\"))
        is_whole = not any(word in text for word in (*UNSEEN_READS, "\ufffd"))
        return cache.digest(text) if is_whole else None

    def _run(
        self, translator: Translator, source: str, last: list[flags.Argument], *, is_logged: bool
    ) -> process.Finished:
        program, words = translator.with_flags.command(last)
        return process.run(
            [*program, *words],
            what=f"compiling {source}",
            cwd=self.job.plan.recipe.folder,
            env=translator.environment,
            hint=advice.for_output(self.job, "correct the source, or the flags in the recipe."),
            is_logged=is_logged,
        )


@contextmanager
def opened(job: Job, *, for_every_python: bool = False) -> Iterator[Steps]:
    """Opens the job's ledger, and yields the `Steps` that use it.

    What the steps read, in this build or an earlier one, is noted as read by the caller. With
    `for_every_python`, the jobs of all Python versions share one ledger.
    """
    plan = job.plan
    python = "every" if for_every_python else plan.python
    name = cache.digest(plan.recipe.file, plan.variant, job.generated.cuda, python)
    with ledger.opened("objects", name, "", is_trusted=not plan.rebuilds) as book:
        book.find_changes()
        book.drop_changed()
        steps = Steps(job, book)
        try:
            yield steps
            steps.tidy()
        finally:
            found = book.save()
            cache.record_size(book.folder)
        ours = prefixes()
        reads.replay({read: known for read, known in found.items() if not read[1].startswith(ours)})


def new_trace(job: Job, watched: Sequence[Path] = (), writable: Sequence[Path] = ()) -> Trace:
    """Returns a trace for the job's programs that allows for its compiler launcher.

    ccache's store is ignored, because it is not an input. Any other launcher turns tracing off,
    because sccache compiles in a server that cannot be traced. Neither applies if `writable` limits
    the folders that the programs may write to.
    """
    trace = tracer.new_trace(watched, writable)
    if job.plan.launcher and not writable:
        store = tracer.launcher_store(job.plan.launcher)
        return Trace(store and trace.tracer, [*trace.ignored, store or ""], trace.watched)
    return trace


def _holds(note: Path, text: str, output: str) -> bool:
    """Returns whether `note` says that the present object came from the text with this hash."""
    try:
        return note.read_text("ascii") == f"{text} {digests.read_digest(output)}"
    except (OSError, ValueError):
        return False
