"""Run by the target's Python: imports a package, its extension modules, and the named libraries."""

import importlib
import sys

package = importlib.import_module(sys.argv[1])
try:
    for name in sys.argv[2:]:
        package.load(name)
    # Wheels of earlier releases have no such list.
    for name in getattr(getattr(package, "__buildtool__", None), "extension_names", list)():
        importlib.import_module(name)
except ImportError as error:
    sys.exit(f"{type(error).__name__}: {error}")
