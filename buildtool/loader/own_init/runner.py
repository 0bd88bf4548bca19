"""Runs the recipe's `__init__.py` once, however many threads ask for it."""

from __future__ import annotations

import _thread
import os
import sys
from importlib.machinery import ModuleSpec

from ..forks import delay_forks
from ..lazy_names import loader_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from .. import Package


class InitRunner:
    """The runner of one package's `__init__.py`, which uses an import lock as its mutex.

    Threads take turns by importing a module that has no file, and whose loader is this object. An
    ordinary lock could deadlock with the lock of a submodule that another thread is importing.
    Python notices such a cycle among its own import locks, and breaks it.
    """

    def __init__(self, package: Package, module: ModuleType) -> None:
        self.package = package
        self.module = module
        self.namespace = vars(module)
        self.is_done = False
        self._attempt: tuple[int, object] | None = None
        """The thread that is running the code, and a token for this attempt."""
        self.failures: dict[int, Exception] = {}
        """For each thread, an error that `run` raises again instead of making a new attempt."""
        self._lock_module = f"{__name__}_{id(self)}"
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def run(self) -> None:
        """Runs the code unless it has run. After an error, the next call tries again."""
        thread = _thread.get_ident()
        if thread in self.failures:
            raise self.failures[thread]
        while not self.is_done and not self.is_running_here():
            awaited = self._attempt
            with delay_forks:
                # Test runners put back the `sys.meta_path` that they saved earlier.
                if self not in sys.meta_path:
                    sys.meta_path.insert(0, self)
                __import__(self._lock_module)
            if awaited and self._attempt is awaited:
                return  # Python broke a cycle, so this thread sees the package half initialised.

    def is_running_here(self) -> bool:
        """Returns whether the calling thread is in the middle of running the code."""
        attempt = self._attempt
        return attempt is not None and attempt[0] == _thread.get_ident()

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name == self._lock_module else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, lock_module: ModuleType) -> None:
        """Runs the code under the import lock, and restores the namespace if the code fails."""
        if self.is_done:
            return
        before = dict(self.namespace)
        self._attempt = (_thread.get_ident(), object())
        try:
            self._execute()
            self.is_done = True
        except AttributeError as error:
            # The caller would mistake an AttributeError for the absence of the name it wanted.
            raise ImportError(f"{self.package.module}'s __init__.py failed: {error}") from error
        finally:
            if not self.is_done:
                for name in self.namespace.keys() - before.keys():
                    del self.namespace[name]
                self.namespace.update(before)
            self._attempt = None

    def find_source(self, name: str) -> ModuleSpec | None:
        """Returns the spec that Python would find for a submodule without any `InitFinder`."""
        others = (each for each in list(sys.meta_path) if not hasattr(each, "init_runner"))
        finders = (each for each in others if hasattr(each, "find_spec"))
        specs = (each.find_spec(name, self.namespace["__path__"]) for each in finders)
        return next(filter(None, specs), None)

    def _execute(self) -> None:
        name = f"{self.package.module}._init"
        spec: Any = self.find_source(name)
        if spec is None:
            from ..explain import unsupported

            raise unsupported.no_own_init(self.package)
        exec(spec.loader.get_code(name), self.namespace)
        # `from PACKAGE import *` always gives the loader's names.
        if (listed := self.namespace.get("__all__")) is not None:
            public = loader_names(self.package.manifest["has_data"])
            added = tuple(each for each in public if each not in listed)
            if isinstance(listed, list):
                listed.extend(added)
            else:
                self.namespace["__all__"] = (*listed, *added)
        # The code may replace the package in `sys.modules`, but the caller has the original.
        if (stand_in := sys.modules.get(self.package.module, self.module)) is not self.module:
            self.namespace.setdefault("__getattr__", lambda wanted: getattr(stand_in, wanted))

    def _forget_other_threads(self) -> None:
        """Lets a forked child start again, under a new lock, if another thread was mid-attempt."""
        if not self.is_done and not self.is_running_here():
            self._attempt = None
            self._lock_module += "_child"
