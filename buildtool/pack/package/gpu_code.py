"""Lists the GPU code in a binary, for the loader's diagnosis."""

from collections.abc import Sequence

from buildtool.base import progress
from buildtool.binary import fatbin
from buildtool.compile.cuda.architectures import architectures
from buildtool.loader.explain.gpu_code import capability_of, listed, serves
from buildtool.loader.manifest import GpuImage
from buildtool.plan import Plan

# In both ELF and PE, this starts the name of the section for relocatable device code.
_RELOCATABLE = b"__nv_rel"
_FIRST_WITH_ZSTANDARD = (12, 4)


def image_sets(content: fatbin.Content) -> list[list[GpuImage]]:
    """Returns each distinct set of images that a fat binary in the file has."""
    sets = dict.fromkeys(frozenset(fatbin.images(each)) for each in fatbin.containers(content))
    if sets and content.find(_RELOCATABLE) >= 0:
        # A device link makes only machine code. For other GPUs the driver links the PTX again.
        with_ptx = [each for each in sets if any(image.ptx_version for image in each)]
        sets = dict.fromkeys(with_ptx) or sets
    return [sorted(map(_described, each), key=_order) for each in sets if each]


def warn_of_gaps(plan: Plan, file: str, sets: Sequence[Sequence[GpuImage]]) -> None:
    """Warns if a file's kernels can't run on one of the recipe's `cuda-architectures`.

    This is no error, because a project's own choice of architectures is kept.
    """
    wanted = architectures(plan) if plan.settings.build.cuda_architectures else []
    for name in (each.partition("-")[0] for each in wanted if each[0].isdigit()):
        for images in sets:
            if not any(serves(image, capability_of(name)) for image in images):
                progress.warn(
                    f'{file} has kernels that cannot run on architecture "{name}" of'
                    f" cuda-architectures. Its own flags chose {listed(images)}. To overrule"
                    " them, put -gencode flags into cudaflags."
                )
                return


def _described(image: fatbin.FatbinImage) -> GpuImage:
    """Returns the manifest's record of an image, with the oldest driver that can read it."""
    driver = _FIRST_WITH_ZSTANDARD if image.is_zstandard else (0, 0)
    if image.ptx_version:
        # PTX 8.0 came with CUDA 12.0, and 9.0 with 13.0. CUDA 12.6 brought no new version.
        major, minor = image.ptx_version
        driver = max(driver, (major + 4, minor + (major == 8 and minor > 5)))
    return GpuImage(architecture=image.architecture, is_ptx=bool(image.ptx_version), driver=driver)


def _order(image: GpuImage) -> tuple[object, ...]:
    return image["is_ptx"], capability_of(image["architecture"]), *image.values()
