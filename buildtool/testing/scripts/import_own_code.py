"""Run by the target's Python: imports the Python code that a recipe put into its package.

The arguments are the package's name, and the modules that it may do without. Private modules are
only compiled, as they may be meant for one platform or to be run as scripts.
"""

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

name, *optional = sys.argv[1:]
package = importlib.import_module(name)
failures: list[str] = []


def is_excusable(error: BaseException) -> bool:
    """Returns whether an import failed only for lack of an optional module or of a platform."""
    if isinstance(error, ModuleNotFoundError):
        return (error.name or "").partition(".")[0].lower() in optional
    return isinstance(error, package.UnsupportedPlatformError)


@contextmanager
def checking(module: str) -> Iterator[None]:
    """Records an error in the block as a failure of `module`, or prints it if it is excusable."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if module != name and is_excusable(error):
            first_line = str(error).partition("\n")[0]
            sys.stdout.write(f"\nnot imported: {module}: {first_line}\n")
        else:
            traceback.print_exc()
            failures.append(module)


def visit(parent: str, folders: Iterable[str], is_parent_public: bool) -> None:
    """Imports each public module under `parent`, and only compiles each private one."""
    for found in pkgutil.iter_modules(folders, f"{parent}."):
        last = found.name.rpartition(".")[2]
        if found.name == f"{name}._loader" or not last.isidentifier():
            continue
        spec: Any = found.module_finder.find_spec(found.name, None)
        is_public = is_parent_public and not last.startswith("_")
        with checking(found.name):
            if is_public:
                importlib.import_module(found.name)
            else:
                spec.loader.get_code(found.name)
            if found.ispkg:
                visit(found.name, spec.submodule_search_locations, is_public)


with checking(name):
    # Asking for `__all__` runs the recipe's `__init__.py`, and raises what that raises.
    getattr(package, "__all__", None)
    visit(name, package.__path__, True)
if failures:
    sys.exit(f"cannot import {', '.join(failures)}")
