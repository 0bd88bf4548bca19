"""A stand-in for GNU windres, as far as build systems use it, built on clang and `zig rc`."""

import argparse
import os
import sys
import tempfile

from buildtool.compile.systems.shims import system
from buildtool.compile.systems.shims.config import Config
from buildtool.toolchain import flags


def main(config: Config, rc: tuple[str, ...], arch: str) -> int:
    """Preprocesses a resource script with the C compiler, and compiles the result with `rc`."""
    system.enter(config.environment)
    asked = _parser().parse_intermixed_args()
    names = list(asked.files)
    source = asked.input or names.pop(0)
    output = asked.output or names.pop(0)
    folders = [os.path.dirname(source) or ".", *asked.include_dir]
    preprocess = [
        # From #line, `zig rc` learns which text is a C header's, and skips it.
        *("-E", "-xc", "-fuse-line-directives", "-DRC_INVOKED", source),
        *(f"-I{folder}" for folder in folders),
        *(f"-D{macro}" for macro in asked.define),
        *(f"-U{macro}" for macro in asked.undefine),
        *asked.preprocessor_arg,
    ]
    is_res = asked.output_format == "res" or (not asked.output_format and output.endswith(".res"))
    with tempfile.TemporaryDirectory() as folder:
        expanded = os.path.join(folder, "expanded.rc")
        command = config.c.command(flags.parse([*preprocess, "-o", expanded]))
        return system.call(*command) or system.call(
            rc,
            [
                *("/:no-preprocess", "/x", "/:auto-includes", "none", "/c", asked.codepage),
                *("/:output-format", "res" if is_res else "coff", "/:target", arch),
                *(word for folder in folders for word in ("/i", folder)),
                *("/fo", output, "--", expanded),
            ],
        )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=os.path.basename(sys.argv[0]))
    parser.add_argument("-V", "--version", action="version", version="GNU windres (buildtool)")
    parser.add_argument("files", nargs="*")
    parser.add_argument("-i", "--input")
    parser.add_argument("-o", "--output")
    parser.add_argument("-O", "--output-format", type=str.lower)
    parser.add_argument("-c", "--codepage", default="65001")
    parser.add_argument("-J", "--input-format")
    parser.add_argument("-F", "--target")
    parser.add_argument("--use-temp-file", action="store_true")
    for spellings in (("-I", "--include-dir"), ("-D", "--define"), ("-U", "--undefine")):
        parser.add_argument(*spellings, action="append", default=[])
    parser.add_argument("--preprocessor-arg", action="append", default=[])
    return parser
