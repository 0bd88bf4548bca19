"""Says where the binaries and their CMake and pkg-config files lie in the import package."""

from collections.abc import Mapping

from buildtool.audit.model import Audited
from buildtool.plan import Plan


def share_folder(plan: Plan, cuda: int | None) -> str:
    """Returns `share`, or a folder such as `share/cuda12` if the wheel has several CUDA majors."""
    return f"share{plan.binary_folder(cuda).removeprefix('lib')}"


def library_paths(plan: Plan, audited: Audited) -> Mapping[str, tuple[str, ...]]:
    """Returns each library's paths in the wheel, of which there is one for each CUDA major."""
    paths: dict[str, tuple[str, ...]] = {}
    for artifact in audited.artifacts:
        if artifact.kind.is_library and artifact.is_listed:
            path = f"{plan.recipe.import_name}/{plan.binary_folder(artifact.cuda, artifact.place)}"
            paths[artifact.name] = (*paths.get(artifact.name, ()), path)
    return paths
