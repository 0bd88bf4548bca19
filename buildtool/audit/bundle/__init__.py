"""Bundles the libraries that a build needs and that the target's system lacks."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.audit import vendors
from buildtool.audit.bundle import notices
from buildtool.audit.bundle.search import Node, Search, find_dependencies
from buildtool.audit.checks.hygiene import is_stray_run_path
from buildtool.audit.model import Audited, Bundled
from buildtool.audit.subject import Member, fits, places, run_folders
from buildtool.base import cache, files, progress
from buildtool.base.errors import AuditError
from buildtool.binary import rewrite
from buildtool.binary.model import BinaryFile
from buildtool.compile.model import Artifact
from buildtool.inputs.prefix import INSTALL_PREFIX, fixed_path_in

_SUFFIX = re.compile(r"(\.so(\.\d+)*|(\.\d+)*\.dylib|\.dll|)$", re.IGNORECASE)
# LLVM's and Intel's OpenMP runtimes register themselves under this name, and abort if another copy
# already has. The second form is the name that `_mark_openmp_runtime` gives.
_OPENMP_REGISTRATION = re.compile(rb"__KMP_REGISTERED_LIB_|__OMP_[0-9a-f]{14}_")


def bundle(search: Search, artifacts: Sequence[Artifact]) -> Audited:
    """Finds and renames the libraries that the artifacts need, and patches what refers to them.

    The artifacts must all belong to one CUDA major. A library that can't be found is left for the
    checks to report.
    """
    own, needed = find_dependencies(search, artifacts)
    names = {node: node.file_name for node in (*own, *needed)}
    foreign = [node for node in needed if node.binary.path not in search.runtime_files]
    names.update((node, _unique_name(search, node)) for node in foreign)
    for node in foreign:
        _check_may_bundle(search, node)
        progress.note(f"bundling {node.binary.path} as {names[node]}")
    patched = [
        replace(artifact, path=_patched(search, node, names, artifact))
        for artifact, node in zip(artifacts, own, strict=True)
    ]
    components = [notices.component(search, node) for node in foreign]
    return Audited(
        tuple(patched),
        tuple(Bundled(_patched(search, node, names), artifacts[0].cuda) for node in needed),
        tuple(components),
    )


def _check_may_bundle(search: Search, node: Node) -> None:
    """Raises if the library works only from its own wheel, and warns if it has a fixed path."""
    prefix = search.prefix_with(node.binary.path)
    if prefix and prefix.why_not_bundled:
        raise AuditError(
            f"a copy of {node.file_name} from {prefix.title} would not work in this wheel, because"
            f" {prefix.why_not_bundled}",
            hint=f'add "{prefix.title}" to project.dependencies, and its own wheel supplies it.',
        )
    if prefix and (name := fixed_path_in(node.binary.path, prefix.root)):
        progress.warn(
            f"{node.file_name} refers to {INSTALL_PREFIX}/{name}, which no user has. If you need"
            f' it, add "{{inputs.NAME}}/{name}" to package.data, and give the library its path.'
        )


def _unique_name(search: Search, node: Node) -> str:
    """Returns the library's name in the wheel, which has a hash added before the suffix.

    A process loads only one library of each name, so no other package's may have the same name.
    """
    if vendors.is_restricted(node.file_name):
        return node.file_name  # These load each other by name, and may not be modified.
    # Its dependencies' new names are written into it, so the hash must cover them too.
    digests = sorted(other.digest for other in node.closure() if other.is_bundled)
    mark = cache.digest(search.plan.recipe.name, node.digest, digests)[:8]
    return _SUFFIX.sub(rf"-{mark}\1", node.file_name, count=1)


def _patched(
    search: Search, node: Node, names: dict[Node, str], artifact: Artifact | None = None
) -> Path:
    """Returns the file to pack, under its name in the wheel and linked to the others' new names.

    The file finds those libraries in the folder of the binaries. It is a copy in the cache, unless
    the original needs no change.
    """
    plan, (cuda, inner) = search.plan, (artifact.cuda, artifact.folder) if artifact else (None, "")
    wheels = tuple(
        f"/{each.wheel.import_name}/lib" for each in search.inputs.prefixes if each.wheel
    )
    binary, name = node.binary, names[node]
    if binary.path in search.runtime_files:
        return binary.path
    changes = rewrite.LibraryNames(
        own_name=name if node.is_bundled else None,
        needed={old: names[other] for old, other in node.dependencies.items()},
        folder=plan.way_to(plan.binary_folder(cuda), cuda, inner),
        run_paths=tuple(path for path in binary.run_paths if artifact and path.endswith(wheels)),
    )
    if not node.is_bundled:
        # A stray run path in what we compiled is the recipe's mistake, which a check reports.
        must_clean = search.is_prebuilt and any(map(is_stray_run_path, binary.run_paths))
        is_ready = not must_clean and _finds(binary, changes)
        if is_ready or not fits(binary, search.plan.platform):
            return binary.path

    def fill(folder: Path) -> None:
        files.copy_file(binary.path, folder / name)
        if name.startswith(("libomp-", "libiomp5")):
            _mark_openmp_runtime(folder / name, name)
        if not vendors.is_restricted(name):
            rewrite.rename_libraries(folder / name, binary, changes)

    key = cache.digest(node.digest, name, changes)
    return cache.entry("bundle", key, fill) / name


def _mark_openmp_runtime(file: Path, unique_name: str) -> None:
    """Changes the name under which an OpenMP runtime registers, so it can run beside another."""
    own = f"__OMP_{cache.digest(unique_name)[:14]}_".encode()
    file.write_bytes(_OPENMP_REGISTRATION.sub(own, file.read_bytes()))


def _finds(binary: BinaryFile, changes: rewrite.LibraryNames) -> bool:
    """Returns whether the unpatched binary would already find each library at its new place."""
    member = Member("folder/file", binary)
    if binary.format == "pe":
        return all(old.lower() == new.lower() for old, new in changes.needed.items())
    return all(
        posixpath.normpath(f"folder/{changes.folder}/{new}")
        in places(member, old, run_folders(member))
        for old, new in changes.needed.items()
    )
