"""Runs the recipe's `__init__.py` before any of its submodules, as plain Python does.

In the other order, a submodule that takes a name from the package would start `__init__.py`, which
would then find that submodule half imported.
"""

from __future__ import annotations

import _thread
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    from .runner import InitRunner


class InitFinder:
    """An entry of `sys.meta_path` that answers only for one package's submodules."""

    def __init__(self, runner: InitRunner) -> None:
        self.init_runner = runner
        self.already_bound: set[tuple[int, str]] = set()
        """Each (thread, name) for which an import must not overwrite what `__init__.py` set."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        runner = self.init_runner
        parent, _, child = name.rpartition(".")
        # After a reload, or a second import of the package, a newer finder has taken over.
        is_ours = parent == runner.package.module and sys.modules.get(parent) is runner.module
        if not is_ours or runner.namespace["__buildtool__"] is not runner.package:
            return None
        is_in_order = runner.is_done or runner.is_running_here()
        is_too_early = not is_in_order and child in runner.package.manifest["submodules"]
        spec: Any = runner.find_source(name) if is_too_early or child == "_init" else None
        # A namespace package has no loader, and Python 3.9's loader for zip files can't be wrapped.
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return None
        spec.loader = (_Alias if child == "_init" else _AfterInit)(self, spec)
        found: ModuleSpec = spec
        return found


class _LoaderWrapper:
    """A base for module loaders that delegate to the loader that Python found."""

    def __init__(self, finder: InitFinder, spec: Any) -> None:
        self._finder, self._spec, self._loader = finder, spec, spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def _keep_binding(self) -> None:
        """Stops this import from setting the submodule as an attribute of the package."""
        self._finder.already_bound.add((_thread.get_ident(), self._spec.name.rpartition(".")[2]))


class _Alias(_LoaderWrapper):
    """Makes `PACKAGE._init` the package itself, so that the file never runs twice.

    Submodules may import from it, and pickles made with wheels of buildtool 0.1.0 name it.
    """

    def exec_module(self, module: ModuleType) -> None:
        runner = self._finder.init_runner
        sys.modules[self._spec.name] = runner.module
        runner.run()
        if "_init" in runner.namespace:
            self._keep_binding()


class _AfterInit(_LoaderWrapper):
    """A loader that runs `__init__.py` before it imports a submodule.

    If `__init__.py` fails, the submodule is still imported, because it may not need the package.
    """

    _is_imported = False
    _failure: Exception | None = None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        # `__init__.py` may be about to import this submodule on another thread.
        locks = _held_import_locks(spec.name)
        for lock in locks:
            lock.release()
        try:
            self._finder.init_runner.run()
        except Exception as error:
            self._failure = error
        finally:
            for lock in locks:
                lock.acquire()
        self._is_imported = spec.name in sys.modules
        return sys.modules.get(spec.name) or self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        if self._is_imported:
            self._keep_binding()
            return
        # Running `__init__.py` again would meet this submodule half imported, and hide the real
        # error.
        failures, thread = self._finder.init_runner.failures, _thread.get_ident()
        is_outermost = self._failure is not None and thread not in failures
        if self._failure is not None:
            failures[thread] = self._failure
        try:
            self._loader.exec_module(module)
        finally:
            if is_outermost:
                del failures[thread]


def _held_import_locks(module: str) -> list[Any]:
    """Returns this thread's import locks for a module that has not begun, and for its submodules.

    Python has no public way to reach them. If the private one is removed, only threads that race
    for the first use will notice: one of them could meet a half imported module.
    """
    known = getattr(sys.modules.get("_frozen_importlib"), "_module_locks", {}).copy()
    names = sorted((name for name in known if f"{name}.".startswith(f"{module}.")), reverse=True)
    locks = (known[name]() for name in names)
    return [lock for lock in locks if getattr(lock, "owner", None) == _thread.get_ident()]
