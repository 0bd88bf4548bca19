"""Notices which of NVIDIA's libraries a project calls, and gives its draft their stubs."""

import re
from dataclasses import replace
from pathlib import PurePath

from buildtool.base import platforms
from buildtool.inputs.known_packages import cuda_library_for
from buildtool.scaffold.draft import Draft, Project
from buildtool.scaffold.loose_files import HEADER_SUFFIXES, SOURCE_SUFFIXES
from stubgen import catalogue

_INCLUDED = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"](\w+)\.h[>"]', re.MULTILINE)


def with_stubs(draft: Draft, project: Project) -> Draft:
    """Returns the draft with stubs for each CUDA library whose header the project includes.

    A `.cu` file implies cudart. The platforms are narrowed to those that have all the libraries.
    """
    code = project.read(*project.with_suffix(*SOURCE_SUFFIXES, *HEADER_SUFFIXES))
    own = {PurePath(file).stem for file in project.with_suffix(".h")}
    # A project's copy of `cuda.h` still counts, and its own `cublas_helper.h` does not.
    included = set(_INCLUDED.findall(code)) - own.difference(catalogue.names())
    used = set(map(cuda_library_for, included))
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
