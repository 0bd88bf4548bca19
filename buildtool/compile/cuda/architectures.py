"""Reads the recipe's `cuda-architectures`, which is written like CMake's `CUDA_ARCHITECTURES`."""

import re

from buildtool.base.errors import UsageError
from buildtool.plan import Plan

# A driver runs machine code from any toolkit of its own major version, but rejects PTX that is
# newer than itself. So the default has machine code for each GPU generation since Turing, and
# relies on PTX only for later GPUs.
_DEFAULT = ("75", "80-real", "90-real", "100-real", "120-real")
_EVERY = ("all", "all-major")
_ONE = re.compile(r"(?:sm_?)?([1-9]\d{1,2}[af]?)(-real|-virtual)?", re.ASCII)


def architectures(plan: Plan) -> list[str]:
    """Returns the recipe's GPU architectures or the default ones, checked and spelt as in CMake."""
    listed = [text.strip().lower() for text in plan.settings.build.cuda_architectures or _DEFAULT]
    if len(listed) == 1 and listed[0] in _EVERY:
        return listed
    found = []
    for text in listed:
        match = _ONE.fullmatch(text.replace(".", "", 1))
        if match is None:
            raise UsageError(
                f"{plan.recipe.file}: build.cuda-architectures cannot hold {text!r}",
                hint='list compute capabilities, as in ["80-real", "90"], or write only'
                ' "all-major". A wheel is for other machines, so there is no "native".',
            )
        found.append(match[1] + (match[2] or ""))
    return list(dict.fromkeys(found))


def nvcc_flags(plan: Plan) -> list[str]:
    """Returns the nvcc flags that select the plan's GPU architectures."""
    flags: list[str] = []
    for text in architectures(plan):
        if text in _EVERY:
            return [f"-arch={text}"]
        number, _, only = text.partition("-")
        codes = {"real": f"sm_{number}", "virtual": f"compute_{number}"}
        flags += (
            f"-gencode=arch=compute_{number},code={code}"
            for kind, code in codes.items()
            if only in ("", kind)
        )
    return flags
