"""Maps each language of `toolchain.languages` to the function that makes its `Translator`."""

from collections.abc import Callable, Mapping

from buildtool.compile.languages import c_family, cuda, nasm, resources
from buildtool.compile.languages.model import Translator
from buildtool.compile.model import Job
from buildtool.recipe.model import Binary
from buildtool.toolchain.languages import ASSEMBLY, CUDA, CXX, NASM, RESOURCES, C, Language

TRANSLATORS: Mapping[Language, Callable[[Job, Binary, Language], Translator]] = {
    C: c_family.translator,
    CXX: c_family.translator,
    ASSEMBLY: c_family.translator,
    CUDA: cuda.translator,
    NASM: nasm.translator,
    RESOURCES: resources.translator,
}
