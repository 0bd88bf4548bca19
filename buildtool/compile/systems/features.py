"""Reports what a project looked for and did not get, since it then quietly builds without it."""

import re
from collections.abc import Iterator

from buildtool.base import progress
from buildtool.compile.missing import line_for
from buildtool.compile.model import Job
from buildtool.compile.systems.layout import Layout

_NOT_FOUND = (
    r"Could NOT find ([\w.+-]+)",
    r"(?:No package |Package )'([\w.+-]+)'(?: found|.* not found)",
    r"(?:[Dd]ependency|Library|Program) (\S+)(?: for host machine)? found: NO",
    r"checking for \w+ in -l([\w.+-]+)\.\.\. no$",
    r"checking for .* option to support (OpenMP)\.\.\. unsupported",
)
# Autoconf probes hundreds of things in this form, so only the names of known packages count.
_ANY_PROBE = r"checking for ([\w./+-]+)(?: [<>=]+ \S+)?\.\.\. no$"
_NOT_IN_CACHE = r"^(?!CMAKE_|pkgcfg_|CUDA)(\w+?)(?:_(?:DIR|INCLUDE|LIB|EXECUTABLE|PROGRAM)\w*)?:"
# These belong to some systems' C library, or serve only the project's maintainers.
_NO_FEATURE = re.compile(
    r"c|m|dl|dld|svld|rt|nsl|socket|pthreads?|atomic|util|g?awk|g?make|libtool|yasm|"
    r"(.*_)?s?ccache(_.*)?|cygwin.*|msys.*|(lib|ssl)_eay.*|"
    r"git(command)?|doxygen|dot|sphinx(-build)?|memorycheck.*|coverage.*|valgrind|clang.(format|tidy)",
    re.IGNORECASE,
)


def report_missing(job: Job, layout: Layout) -> None:
    """Tells the user which optional dependencies the project's configuration did not find."""
    found: dict[str, str] = {}
    for name in _missing(job, layout):
        line = line_for(job, name)
        is_declined = line and line.startswith("openmp") and job.plan.settings.build.openmp is False
        if not _NO_FEATURE.fullmatch(name) and not is_declined:
            found.setdefault(line or name.lower(), f"{name} ({line})" if line else name)
    if found:
        progress.note(
            f"the project looked for these and builds without them: {', '.join(found.values())}"
        )


def _missing(job: Job, layout: Layout) -> Iterator[str]:
    log, settings = layout.configure_log, layout.build_dir / "CMakeCache.txt"
    output, cached = (
        p.read_text("utf-8", "replace") if p.is_file() else "" for p in (log, settings)
    )
    for pattern in _NOT_FOUND:
        yield from re.findall(pattern, output, re.MULTILINE)
    probed = re.findall(_ANY_PROBE, output, re.MULTILINE)
    yield from (name for name in probed if line_for(job, name))
    # A quiet CMake search shows only in its cache. A package that has several entries there counts
    # as found if any of them was.
    entries = re.findall(rf"{_NOT_IN_CACHE}(?:FILE)?PATH=(.*)", cached, re.MULTILINE)
    got = {name for name, value in entries if not value.endswith("NOTFOUND")}
    yield from (name for name, _ in entries if name not in got and f"Found {name}" not in output)
