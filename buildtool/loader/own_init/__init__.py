"""Runs the recipe's own `__init__.py` on first use, so that nothing in it can make `import` fail.

The file is installed as `_init.py`, and runs in the package's own namespace. From then on the
package is what plain Python would have made of it, with the loader's names added.
"""

from __future__ import annotations

import sys

from .. import Package, errors
from ..lazy_names import ERRORS
from . import module_types
from .finder import InitFinder
from .runner import InitRunner


def defer(package: Package) -> None:
    """Arranges for `__init__.py` to run on first use. The package calls this as its import ends."""
    module = sys.modules[package.module]
    vars(module).update({name: getattr(errors, name) for name in ERRORS})
    runner = InitRunner(package, module)
    finder = InitFinder(runner)
    module_types.install(module, runner, finder)
    sys.meta_path.insert(0, finder)
