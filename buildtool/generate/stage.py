"""Generates the stubs for one CUDA major."""

from buildtool.generate.model import Generated
from buildtool.generate.stubs import generate_stubs
from buildtool.inputs.model import Inputs
from buildtool.plan import Plan


def generate(plan: Plan, inputs: Inputs, cuda: int | None) -> Generated:
    """Runs the generate stage for one CUDA major, which is `None` if the recipe lists none."""
    return Generated(cuda, generate_stubs(plan, inputs, cuda))
