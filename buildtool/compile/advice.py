"""Reads the output of a step that failed, and proposes the recipe line that fits its cause."""

import re
from collections.abc import Callable, Sequence

from buildtool.base import platforms
from buildtool.base.errors import UnsupportedError
from buildtool.compile import foreign_cxx, missing
from buildtool.compile.model import Job
from buildtool.running import runners

Advisor = Callable[[Job, str], str | None]

_UNDEFINED = re.compile(r"(?:undefined symbol: |undefined reference to [`'])([^\n']+)")
_OPENMP = "add openmp = true under [build]."
# CUDA 13 removed these fields of `cudaDeviceProp`.
_OLD_PROPERTIES = (
    "clockRate|computeMode|deviceOverlap|kernelExecTimeoutEnabled|maxTexture1DLinear"
    "|memoryClockRate|singleToDoublePrecisionPerfRatio|cooperativeMultiDeviceLaunch"
)
_WRAP = (
    "a build downloads no wraps. Run `meson subprojects download` in the project, or add that"
    " dependency under [inputs]."
)


def for_output(job: Job, otherwise: str) -> Callable[[str], str]:
    """Returns a function that turns a failed command's output into a hint for the user.

    The hint is `otherwise` if no known cause matches. The function raises `UnsupportedError` if the
    cause is a C++ call into an input whose runtime does not suit the toolchain.
    """

    def advise(output: str) -> str:
        foreign_cxx.check_symbols(job, _UNDEFINED.findall(output))
        for pattern, advisor in _CAUSES:
            for found in re.finditer(pattern, output, re.MULTILINE):
                if hint := advisor(job, found[1]):
                    return hint
        return otherwise

    return advise


def _before_cuda_13(job: Job, name: str) -> str | None:
    if job.generated.cuda in (None, 12):
        return None
    return (
        f"CUDA 13 no longer has {name}. Set cuda = [12] under [build], or change that in the"
        " project, with one of its options or a patch."
    )


def _msvc_flag(_job: Job, flag: str) -> str:
    return (
        f"{flag} is a flag of Microsoft's compiler, and this build has clang with MinGW. Have the"
        " project pass it only to MSVC, with one of its options or a patch."
    )


def _stable_abi(job: Job, name: str) -> str | None:
    if not (job.plan.python and job.plan.python.is_stable):
        return None
    return (
        f"{name} may not be in the stable ABI of Python {job.plan.python.version}. Raise"
        " limited-api, or leave it out to get a wheel for each Python."
    )


def _own_module(job: Job, name: str) -> str | None:
    """Returns the hint for a failed import, which may be of the project's own extension."""
    if name.rpartition(".")[2] not in (each.last_name for each in job.plan.settings.extension):
        return missing.requirement(job, name)
    return (
        f"the build imports {name}, which is built for another Python than the one that runs it."
        " Turn that step off in build.options, and commit what it writes, such as a .pyi file."
    )


def _duplicate(job: Job, symbol: str) -> str:
    if symbol.lstrip("_") == "main":
        return "several sources have a main: leave them out, or give each an [[executable]]."
    return (
        f"two objects define {symbol}. If it is a variable that a header defines, as old C does,"
        ' add cflags = ["-fcommon"]. If two files are alternatives, list only one in sources or'
        " choose one in build.options. If they are identical, add"
        ' ldflags = ["-Wl,--allow-multiple-definition"].'
    )


def _classic_mac(job: Job, _: str) -> str | None:
    if job.plan.platform.system != "macos":
        return None
    return (
        "the code takes the macro TARGET_OS_MAC, which clang now always defines, for Mac OS 9: add"
        ' cflags = ["-fno-define-target-os-macros"].'
    )


def _warning(job: Job, name: str) -> str:
    return (
        f"{job.toolchain.description} treats this warning as an error. If the code is right, add"
        f' cflags = ["-Wno-error={name}"] to the binary.'
    )


def _cannot_run(job: Job, _: str) -> str | None:
    """Returns the hint for a cross build that tried to run one of the target's programs."""
    platform = job.plan.platform
    if platform == platforms.host():
        return None
    runs = f"the project runs a program that it has built for {platform.name}"
    try:
        runners.runner_for(platform)
    except runners.MissingEmulatorError as error:
        return f"{runs}, which needs an emulator: {error.hint}"
    except UnsupportedError:
        return (
            f"{runs}, which this machine cannot do. Build on that platform, or give the project's"
            " answers or its own option for a ready-made program in build.options."
        )
    return None


# The patterns are tried in order, and the first hint wins. A pattern's group captures the name of
# what is at fault, which is passed to its advisor.
_CAUSES: Sequence[tuple[str, Advisor]] = (
    (r"(?:duplicate symbol(?: definition)?: |multiple definition of [`'])([^\n']+)", _duplicate),
    (r"('fp\.h' file not found|expanded from macro 'fdopen')", _classic_mac),
    (r"fatal error: '?([\w./]+)(?:' file not found|: No such file)", missing.requirement),
    (r"No module named '?([\w.]+)", _own_module),
    (r'(?:provided by\s+"|ERROR: Dependency .|Unknown compiler.s.: ...)(\w+)', missing.requirement),
    (r"error: .*(?:undeclared|incomplete|unknown type).*?\b(_?Py\w+|_typeobject)", _stable_abi),
    (
        r"(?:Value|gpu architecture) '((?:sm|compute)_(?:[56]\d|7[02]))'",
        _before_cuda_13,
    ),
    (rf"no member (?:named )?['\"]({_OLD_PROPERTIES})['\"]", _before_cuda_13),
    (r"(?:error: |directory: ')(/(?:EH\w+|M[DT]d?|O[12dx]|W\d|Z[ci7][:\w]*|bigobj))\b", _msvc_flag),
    (r"^CUDA_(\w+)_LIBRARY\b", missing.stub),
    (r"CMake Error.*\n\s+Could NOT find (Python)Libs", missing.requirement),
    (r"fatal error: '([^'\n]+)' file not found", missing.header),
    (r"fatal error: (\S+): No such file", missing.header),
    (r"(?:unable to find library |cannot find )-l([\w.+-]+)", missing.dependency),
    (r"unable to find dynamic system library ['\"]([\w.+-]+)", missing.dependency),
    (r"undefined (?:symbol: |reference to .)_?(__kmpc_|omp_|GOMP_)", lambda _job, _name: _OPENMP),
    (r"CMake Error.*\n\s+Could NOT find ([\w.+-]+)", missing.dependency),
    (
        r'CMake Error(?:.*\n){1,8}.*package configuration file provided by\s+"([^"]+)"',
        missing.dependency,
    ),
    (r"CMake Error.*\n.*required packages were not found:\s+- ([\w.+-]+)", missing.dependency),
    (
        r"CMake Error.*\n.*using the following (?:names|files):\s+([\w./+-]+)",
        missing.tool_or_dependency,
    ),
    (r"No CMAKE_(ASM_NASM)_COMPILER could be found", missing.tool),
    (r"(wrap-based subproject downloading is disabled)", lambda _job, _name: _WRAP),
    (r"ERROR: Dependency (?:lookup for |[\"'])([\w.+-]+)", missing.dependency),
    (r"ERROR: .*(?:library|header) '([^']+)' not (?:found|usable)", missing.dependency),
    (r"ERROR: (?:Program |Unknown compiler\(s\): \[\[)'([^' ]+)", missing.tool),
    (r"(Exec format error|cannot execute binary file|try_run\(\) invoked in cross)", _cannot_run),
    (r"(an not run test app|cannot run test program|exe_wrapper is needed)", _cannot_run),
    (r"configure: error: Package requirements \(([\w.+-]+)", missing.dependency),
    (r"configure: error: (.*)", missing.mentioned),
    (r"""(?:Can't exec "|undefined macro: |Libtool library used but ')([\w-]+)""", missing.tool),
    (r": ([\w./+-]+): (?:command )?not found$", missing.tool),
    (
        r"^make(?:\[\d+\])?: ([\w./+-]+): (?:No such file or directory|Command not found)$",
        missing.tool,
    ),
    (r"error: .*\[(?:-Werror,)?-W(?!error)([\w+-]+)\]$", _warning),
    (r"error: .*\[-Werror=([\w+-]+)\]$", _warning),
    # A shell takes a program that it cannot start for a script, or for a missing file.
    (r"(Syntax error: .* unexpected|/bin/sh: .*: not found)", _cannot_run),
)
