"""What the loader adds to the import of an extension module, and to a load with 1,000 bindings.

As in `import_and_load.py`, two whole processes take turns on the same file, and the figure is the
median of the pairs' ratios of wall time:

    import quick._core                     against    import _core
    import bound; bound.load().f7(...)     against    import ctypes; ctypes.CDLL(FILE).f7(...)

The bare module is a copy of the wheel's file, at the top of the same environment. Bindings are made
on first use, so both sides call one function.
"""

import json
import shutil
import statistics
import sys
import tempfile
import venv
from pathlib import Path

from import_and_load import PAIRS, output_of, seconds

FUNCTIONS = [f"double f{n}(struct s{n % 100} *a, int b, const char *c)" for n in range(1000)]
STRUCTS = "".join(f"struct s{n} {{ int a; double b[{n + 1}]; }};\n" for n in range(100))
PROJECTS = {
    "quick": {
        "recipe.toml": 'extension = [{ name = "_core", sources = ["c.c"], limited-api = "3.9" }]',
        "c.c": """#include <Python.h>
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core"};
            PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&module); }""",
    },
    "bound": {
        "recipe.toml": 'package.bindings = ["c.h"]\nlibrary = {name = "many", sources = "c.c"}',
        "c.h": STRUCTS + "".join(f"{each};\n" for each in FUNCTIONS),
        "c.c": '#include "c.h"\n' + "".join(f"{each} {{ return b; }}\n" for each in FUNCTIONS),
    },
}


def install(name: str, folder: Path, python: Path) -> None:
    folder.mkdir()
    for file, text in PROJECTS[name].items():
        head = f'project = {{ name = "{name}", version = "1" }}\n' * (file == "recipe.toml")
        (folder / file).write_text(head + text, encoding="utf-8")
    built = json.loads(output_of(sys.executable, "-m", "buildtool", "build", "--json", cwd=folder))
    wheel = built["results"][0]["file"]
    output_of(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)


def measure(title: str, python: Path, ours: str, bare: str, target: float) -> bool:
    pairs = [(seconds(python, ours), seconds(python, bare)) for _ in range(PAIRS)]
    ratio = statistics.median(loader / baseline for loader, baseline in pairs)
    loader, baseline = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title:10} {loader:5.1f} ms / {baseline:5.1f} ms = {ratio:.2f} (at most {target})")
    return ratio <= target


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        venv.create(folder / "env", symlinks=True)
        python = folder / "env/bin/python"
        for name in PROJECTS:
            install(name, folder / name, python)
        (module,) = folder.glob("env/lib/*/site-packages/quick/_core.native.so")
        shutil.copy(module, module.parents[1] / "_core.so")
        library, call = module.parents[1] / "bound/lib/libmany.so", "f7(None, 1, b'')"
        results = [
            measure("extension", python, "import quick._core", "import _core", 1.15),
            measure(
                "bindings",
                python,
                f"import bound; bound.load().{call}",
                f"import ctypes; ctypes.CDLL({str(library)!r}).{call}",
                1.3,
            ),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
