"""A script that runs Enzyme on one file of IR. Its arguments are EXTENSION TRIPLE IN OUT.

It is a separate process because Enzyme prints its errors instead of raising them, and may abort.
"""

import importlib.util
import sys
from pathlib import Path


def main(extension: str, triple: str, source: str, out: str) -> None:
    """Loads Enzyme's extension, differentiates the IR in `source`, and writes it to `out`."""
    # Loaded by path, because importing the package around it would need jax.
    spec = importlib.util.spec_from_file_location("enzyme_call", extension)
    assert spec is not None
    assert spec.loader is not None
    enzyme = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(enzyme)

    # `compile_to_llvm` links the IR to a C++ wrapper around one function of tensors, which we do
    # not need. To satisfy it, `bridge.to_enzyme` adds the empty function `buildtool_unused`, and
    # `wrapper_include` has the headers that the wrapper includes.
    tensors = [("float", [1])]
    flags = (f"-I{Path(__file__).with_name('wrapper_include')}", "-triple", triple)
    ir = Path(source).read_text("utf-8")
    try:
        enzyme.compile_to_llvm(
            out, ir, "buildtool_unused", tensors, tensors, flags, enzyme.Language.LLVM, False, ""
        )
    except ValueError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
