"""Reads the flags of a recipe, for a compiler or a linker that runs in any folder."""

from collections.abc import Iterable

from buildtool.base import progress, reads
from buildtool.inputs.model import Inputs
from buildtool.toolchain import flags
from buildtool.toolchain.flags import Argument
from buildtool.toolchain.libraries import anchored
from buildtool.toolchain.model import Toolchain


def parse(
    toolchain: Toolchain, inputs: Inputs, words: Iterable[str], *, warns: bool = True
) -> list[Argument]:
    """Parses a recipe's flags, and makes the paths in them absolute.

    Relative paths start from the recipe's folder. Flags such as `-march=native` are dropped, with a
    warning unless `warns` is false.
    """
    folder, response_files = inputs.recipe_file.parent, list[str]()
    parsed = flags.parse(map(inputs.expand, words), str(folder), response_files)
    for path in response_files:
        reads.file(path)
    for word in flags.words_of(filter(flags.is_native, parsed)) if warns else ():
        progress.warn(flags.native_warning(word, "the recipe"))
    kept = (anchored(each, folder) for each in parsed if not flags.is_native(each))
    return toolchain.recipe_flags(kept)
