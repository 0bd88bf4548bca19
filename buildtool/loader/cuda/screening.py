"""Decides whether a file with the right name is usable, without loading it."""

from __future__ import annotations

import os

from . import FOREIGN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..manifest import Manifest

_LINK_ONLY = "is a toolkit's link-only stub, not the real library"

_ELF_MACHINES = {"ppc64le": 21, "x86_64": 62, "aarch64": 183}


def objection(path: str, name: str, major: int, manifest: Manifest) -> str | None:
    """Returns why a file must not be used, as the rest of a sentence that starts with its path."""
    real = os.path.realpath(path)
    if os.path.basename(os.path.dirname(real)) == "stubs":
        return _LINK_ONLY + (f" ({real})" if real != path else "")
    if problem := _damage(real, manifest["platforms"][manifest["platform"] or ""]["arch"]):
        return problem
    if manifest["cuda"][major][name]["wheel_dir"]:
        majors = _majors_of(os.path.basename(path), os.path.dirname(real), name, manifest)
        if majors and major not in majors:
            return f"is part of CUDA {max(majors)}"
    return None


def _damage(path: str, arch: str) -> str | None:
    """Returns an objection to a file that is unreadable, truncated or for another architecture.

    Systems keep 32-bit drivers too, and opening a truncated ELF file kills the process.
    """
    try:
        with open(path, "rb") as file:
            head, size = file.read(64), os.fstat(file.fileno()).st_size
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    if not head.startswith(b"\x7fELF") or len(head) < 64:
        return None
    machine, sections_at, count = (
        int.from_bytes(head[start:end], "little") for start, end in ((18, 20), (40, 48), (60, 62))
    )
    if machine != _ELF_MACHINES.get(arch, machine):
        return FOREIGN
    return "is truncated" if size < sections_at + 64 * count else None


def _majors_of(file: str, folder: str, name: str, manifest: Manifest) -> set[int]:
    """Returns the CUDA majors that a file may belong to, or an empty set if nothing tells.

    The name is not always enough: cuSPARSE, cuDNN and others keep theirs across majors.
    """
    markers = manifest["cuda_markers"]
    if file in markers:
        return {markers[file]}
    by_layout, by_record = set(), set()
    for major, libraries in manifest["cuda"].items():
        wheel_dir = libraries[name]["wheel_dir"] if name in libraries else None
        if wheel_dir and folder.replace(os.sep, "/").endswith(f"/{wheel_dir}"):
            by_layout.add(major)
            site = folder[: -len(wheel_dir)]
            by_record |= _installed_majors(site, libraries[name]["distribution"] or "", major)
    beside = {major for marker, major in markers.items() if os.path.exists(f"{folder}/{marker}")}
    return by_record or by_layout or beside


def _installed_majors(site: str, distribution: str, major: int) -> set[int]:
    """Returns the majors for which a distribution has a `.dist-info` folder in `site`.

    nvidia-cudnn-cu12 and nvidia-cudnn-cu13 fill the same folder, so only that tells them apart.
    """
    if not distribution.endswith(f"-cu{major}"):
        return set()
    stem = distribution.removesuffix(str(major)).replace("-", "_").lower()
    try:
        names = [name.lower() for name in os.listdir(site) if name.endswith(".dist-info")]
    except OSError:
        return set()
    suffixes = (name[len(stem) :].partition("-")[0] for name in names if name.startswith(stem))
    return {int(suffix) for suffix in suffixes if suffix.isdecimal()}
