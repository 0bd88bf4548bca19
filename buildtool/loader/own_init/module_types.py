"""The classes of a package whose recipe has an `__init__.py`, before and after its first use."""

from __future__ import annotations

import _thread
import importlib
import sys
from types import ModuleType

from ..lazy_names import loader_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .finder import InitFinder
    from .runner import InitRunner

# The import system reads and sets these names, which does not count as using the package.
_MACHINERY = "__cached__ __class__ __file__ __loader__ __name__ __package__ __path__ __spec__"


class _LoaderName:
    """Keeps `PACKAGE.load` the loader's, even if `__init__.py` has `from json import load`."""

    def __init__(self, namespace: dict[str, Any], name: str) -> None:
        self._namespace, self._name, self._value = namespace, name, namespace[name]

    def __get__(self, module: object, owner: object = None) -> object:
        return self._value

    def __set__(self, module: object, value: object) -> None:
        if self._namespace.get(self._name) is self._value:
            self._namespace[self._name] = value
        self._value = value


class _Submodule:
    """Imports a submodule on first use, unless the recipe's code has another value for the name."""

    def __init__(self, namespace: dict[str, Any], name: str) -> None:
        self._namespace, self._name = namespace, name

    def __get__(self, module: object, owner: object = None) -> object:
        if module is None:
            return self
        if "__getattr__" in self._namespace:
            try:
                return self._namespace["__getattr__"](self._name)
            except AttributeError:
                pass
        # Where two threads import in a cycle, `import_module` raises, and `__import__` does not.
        submodule = f"{self._namespace['__name__']}.{self._name}"
        __import__(submodule)
        return sys.modules.get(submodule) or importlib.import_module(submodule)


def install(module: ModuleType, runner: InitRunner, finder: InitFinder) -> None:
    """Gives the package a class that runs `__init__.py` when an attribute is first used.

    The classes are closures, so that their state adds no attributes to the package.
    """
    namespace, package = runner.namespace, runner.package
    submodules, dunders = package.manifest["submodules"], package.manifest["own_dunders"]
    machinery, public = _MACHINERY.split(), loader_names(package.manifest["has_data"])
    given = {*machinery, *public, "_loader", "_manifest", "_MANIFEST"}

    def is_binding(name: str, value: object) -> bool:
        """Returns whether an assignment is the import system binding a submodule to its name."""
        return value is not None and value is sys.modules.get(f"{package.module}.{name}")

    def use(name: str) -> None:
        """Runs `__init__.py` if reading `name` counts as using the package."""
        is_dunder = name.startswith("__") and name.endswith("__")
        # Tools probe every module for names like `__wrapped__`, which must not run the code.
        if name in given or (is_dunder and name not in (*dunders, "__all__", "__dict__")):
            return
        try:
            runner.run()
        except Exception:
            # Submodules and most dunder names work without the code. Any other name raises.
            if name == "__all__" or not (is_dunder or name in submodules):
                raise

    class PackageModule(ModuleType):
        def __setattr__(self, name: str, value: object) -> None:
            key = (_thread.get_ident(), name)
            if key in finder.already_bound and is_binding(name, value):
                finder.already_bound.discard(key)
            else:
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            listed = list(super().__dir__())
            return listed if "__dir__" in namespace else list({*listed, *submodules})

        def __reduce__(self) -> tuple[object, ...]:
            """Pickles the package by name, which cloudpickle does only for a plain module."""
            return importlib.import_module, (package.module,)

    class UnusedPackageModule(PackageModule):
        def __getattribute__(self, name: str) -> Any:
            use(name)
            if runner.is_done and type(self) is UnusedPackageModule:
                self.__class__ = PackageModule  # type: ignore[assignment]
            return ModuleType.__getattribute__(self, name)

        def __setattr__(self, name: str, value: object) -> None:
            if name not in (*machinery, *public) and not is_binding(name, value):
                runner.run()
            PackageModule.__setattr__(self, name, value)

        def __delattr__(self, name: str) -> None:
            runner.run()
            ModuleType.__delattr__(self, name)

    for name in submodules:
        setattr(PackageModule, name, _Submodule(namespace, name))
    for name in public:
        setattr(PackageModule, name, _LoaderName(namespace, name))
    module.__class__ = UnusedPackageModule
