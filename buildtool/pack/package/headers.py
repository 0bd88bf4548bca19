"""Collects the headers that a wheel ships."""

from buildtool.compile.model import Compiled
from buildtool.inputs.model import Inputs
from buildtool.pack.archive import WheelFile
from buildtool.pack.package.user_files import user_members
from buildtool.plan import Plan


def header_members(plan: Plan, inputs: Inputs, compiled: Compiled) -> list[WheelFile]:
    """Returns the files of `package.headers`, or by default those that the project installed.

    A listed file goes into `include/` by its name, and a listed folder's content keeps its tree.
    """
    if listed := inputs.paths(plan.settings.package.headers):
        return [member for path in listed for member in user_members(path, "include/")]
    return [WheelFile(f"include/{name}", path) for name, path in compiled.headers.items()]
