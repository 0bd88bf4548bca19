"""Notices which of NVIDIA's libraries a project calls, and gives its draft their stubs."""

import re
from dataclasses import replace

from buildtool.base import platforms
from buildtool.scaffold.draft import Draft, Project
from buildtool.scaffold.loose_files import HEADER_SUFFIXES, SOURCE_SUFFIXES
from stubgen import catalogue

_INCLUDED = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"](\w+)\.h[>"]', re.MULTILINE)
# These headers are not named after their library. Every other header has its catalogue name.
_HEADER_OWNERS = {"cuda_runtime": "cudart", "cuda_runtime_api": "cudart", "cublas_v2": "cublas"}
_HEADER_OWNERS |= {"cusolverdn": "cusolver", "cusolversp": "cusolver"}


def with_stubs(draft: Draft, project: Project) -> Draft:
    """Returns the draft with stubs for each CUDA library whose header the project includes.

    A `.cu` file implies cudart. The platforms are narrowed to those that have all the libraries.
    """
    code = project.read(*project.with_suffix(*SOURCE_SUFFIXES, *HEADER_SUFFIXES))
    used = {_HEADER_OWNERS.get(name.lower(), name.lower()) for name in _INCLUDED.findall(code)}
    has_kernels = bool(project.with_suffix(".cu"))
    stubs = [n for n in catalogue.names() if n in used or (has_kernels and n == "cudart")]
    if not stubs or draft.system == "prebuilt":
        return draft
    major = max(catalogue.MAJORS)
    entries = [catalogue.entry(name, major) for name in stubs]
    supported = [
        platform.name
        for platform in platforms.all_platforms().values()
        if all(platform.name in entry.builds for entry in entries)
    ]
    toolkit = {} if all(entry.in_driver for entry in entries) else {"cuda": [major]}
    return replace(
        draft,
        libraries=tuple({**library, "stubs": stubs} for library in draft.libraries),
        executables=tuple({**program, "stubs": stubs} for program in draft.executables),
        extensions=tuple({**module, "stubs": stubs} for module in draft.extensions),
        build={**draft.build, "platforms": supported, **toolkit},
    )
