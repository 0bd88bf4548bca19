"""Remembers the steps that earlier builds ran in one folder of the cache, and what each read."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from buildtool.base import cache, files, reads
from buildtool.base.reads import Read, Recording
from buildtool.base.resources import code_identity
from buildtool.freshness import states


@dataclass(frozen=True)
class Step:
    """A piece of work that has run: what it read, the files it made, and the text it returned."""

    reads: tuple[Read, ...]
    outputs: tuple[str, ...] = ()
    result: str = ""


class Ledger:
    """One folder's steps by name, with the state that each of their reads found.

    The ledger is saved in that folder. After opening it, call `find_changes` to learn which steps
    are out of date.
    """

    def __init__(self, folder: Path, key: str) -> None:
        """Loads the folder's ledger. One saved with another key or other code counts as empty."""
        self.folder, self.steps = folder, dict[str, Step]()
        self.changed: set[Read] = set()
        """The reads of the earlier steps that would now find something else."""
        self.was_saved = False
        """Whether an earlier build saved it, and so left the folder in order."""
        self._key, self._started = cache.digest(key, code_identity()), time.time_ns()
        self._states: dict[Read, str | None] = {}
        self._used: set[str] = set()
        self._lock = threading.Lock()
        try:
            saved = json.loads(self._file.read_bytes())
            if saved["key"] == self._key:
                known = states.from_rows(saved["reads"])
                listed = list(known)
                for name, (numbers, outputs, result) in saved["steps"].items():
                    own = tuple(map(listed.__getitem__, numbers))
                    self.steps[name] = Step(own, tuple(outputs), result)
                self._states.update(known)
                self.was_saved = True
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.steps = {}

    @property
    def _file(self) -> Path:
        return self.folder / "ledger.json"

    def find_changes(self) -> None:
        """Sets `changed` to the reads whose state now differs from the recorded one."""
        self.changed = {
            read for read, known in self._states.items() if known and known != states.state(read)
        }

    def is_current(self, name: str) -> bool:
        """Returns whether the step has run, and `find_changes` found none of its reads changed."""
        step = self.steps.get(name)
        return step is not None and self.changed.isdisjoint(step.reads)

    def reuse(self, name: str) -> str | None:
        """Marks a step as used, and returns its result, or `None` if there is no such step.

        It does not check the step's reads. Call `drop_changed` first, or ask `is_current`.
        """
        self._used.add(name)
        return self.steps[name].result if name in self.steps else None

    def run(self, name: str, work: Callable[[], str]) -> str:
        """Runs `work` as the named step, and returns its result.

        The step is recorded only if all of its reads are known. Otherwise the caller's recording
        gets the reads, and is marked as incomplete.
        """
        self._used.add(name)
        self.steps.pop(name, None)
        with reads.recording() as recording:
            result = work()
        if recording.is_complete:
            self.add(name, recording, result=result)
        else:
            reads.replay(recording.reads, is_complete=False)
        return result

    def add(
        self, name: str, recording: Recording, outputs: Sequence[str] = (), result: str = ""
    ) -> None:
        """Records a step that has run.

        Its outputs count as reads, so that the step is redone if they are damaged.
        """
        made: dict[Read, str | None] = {("file", path): None for path in outputs}
        found = recording.reads | made
        with self._lock:
            self.steps[name] = Step(tuple(found), tuple(outputs), result)
            for read, known in found.items():
                # An unchanged read keeps its state, so that a change since then is still noticed.
                if read in self.changed or read not in self._states:
                    self._states[read] = known

    def outputs(self) -> set[str]:
        """Returns the paths of the files that the steps made."""
        return {path for step in self.steps.values() for path in step.outputs}

    def look_again(self, is_chosen: Callable[[Read], bool]) -> None:
        """Forgets the states of the chosen reads, so that `save` records what they find then."""
        self._states.update((read, None) for read in self._states if is_chosen(read))

    def has_moved(self, read: Read) -> bool:
        """Returns whether a read has a recorded state, and would now find something else."""
        return self._states.get(read) not in (None, states.state(read))

    def drop_changed(self) -> None:
        """Forgets the steps that are out of date, according to `find_changes`."""
        self.steps = {name: step for name, step in self.steps.items() if self.is_current(name)}

    def drop_unused(self) -> None:
        """Forgets the steps that this build has passed to neither `run` nor `reuse`."""
        self.steps = {name: step for name, step in self.steps.items() if name in self._used}

    def clear(self) -> None:
        """Forgets every step, and empties the folder."""
        self.steps, self._states, self.changed = {}, {}, set()
        files.remove_tree(self.folder)
        self.folder.mkdir(parents=True)

    def withhold(self) -> None:
        """Deletes the saved ledger, so that nothing is trusted if the build dies before `save`."""
        self._file.unlink(missing_ok=True)

    def live_states(self) -> dict[Read, str]:
        """Returns the state of each read of the current steps, looking up any that are missing."""
        live = set().union(*(step.reads for step in self.steps.values()))
        found = states.settled({r: s for r, s in self._states.items() if r in live}, self._started)
        self._states.update(found)
        return found

    def save(self) -> dict[Read, str]:
        """Writes the ledger into its folder, and returns the states that it wrote."""
        known = self.live_states()
        numbers = {read: number for number, read in enumerate(known)}
        steps = {
            name: (list(map(numbers.__getitem__, step.reads)), step.outputs, step.result)
            for name, step in self.steps.items()
        }
        saved = {"key": self._key, "reads": states.to_rows(known), "steps": steps}
        files.write_file(self._file, json.dumps(saved))
        return known


def folder_of(kind: str, name: str) -> Path:
    """Returns the folder of the cache that `opened` uses for this kind and name."""
    return (cache.root() / kind).resolve() / name


@contextmanager
def opened(kind: str, name: str, key: str, *, is_trusted: bool) -> Iterator[Ledger]:
    """Locks the cache's folder `kind/name` for the block, and yields its ledger.

    The folder is emptied first, unless `is_trusted` is true and its ledger was saved with this key.
    The caller has to save the ledger.
    """
    folder = folder_of(kind, name)
    with cache.locked(kind, name):
        cache.mark_used(folder)
        ledger = Ledger(folder, key)
        if not (is_trusted and ledger.was_saved):
            ledger.clear()
        yield ledger
