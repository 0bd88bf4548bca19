"""Runs the Enzyme step on a source, and runs what it makes for a GPU on the CPU."""

import re
import runpy
from typing import NamedTuple

import pytest

from buildtool.base import platforms
from buildtool.compile.cuda.device_code import prepare_job
from buildtool.compile.enzyme import derivatives, ptx, rewriting
from buildtool.compile.enzyme.step import run_steps
from buildtool.compile.model import Job
from buildtool.generate.model import Generated
from buildtool.generate.stage import generate
from buildtool.inputs.fetch import fetch_inputs
from buildtool.plan import make_plan
from buildtool.recipe.load import load_recipe
from buildtool.toolchain import choice
from support.cli import REPOSITORY, write_files
from support.targets import compile_c

KERNELS = REPOSITORY / "tests/enzyme/kernels"
CHECK = runpy.run_path(str(KERNELS / "check.py"))


class DeviceHalf(NamedTuple):
    ir: str
    ptx: str
    warnings: list[str]


class _FinishedError(Exception):
    pass


def cuda_project(folder, source, *cflags, build='cuda-architectures = ["80"]', stubs='"cudart"'):
    recipe = f"""
        [project]
        name = "derived"
        version = "1"

        [build]
        cuda = [13]
        {build}

        [enzyme.step]
        source = "step.cu"
        include-dirs = ["{KERNELS}"]
        cflags = {list(cflags)}

        [[executable]]
        name = "derived"
        enzyme = ["step"]
        stubs = [{stubs}]
    """
    return write_files(folder, {"recipe.toml": recipe, "step.cu": source})


def step(folder, platform="linux-x64", name="step"):
    plan = make_plan(load_recipe(folder / "recipe.toml"), platforms.get(platform))
    inputs, majors = fetch_inputs(plan), plan.settings.build.cuda
    generated = generate(plan, inputs, majors[0]) if majors else Generated(None)
    job = prepare_job(Job(plan, inputs, generated, choice.embedded(plan.platform)))
    return run_steps(job, [name])[name]


def device_half(folder, platform="linux-x64", name="step"):
    """Runs a step only as far as its PTX, and returns that with the IR that it came from."""

    def stop(ir, target, source, *, is_cuda=False):
        half = "cuda" if is_cuda else "ptx"
        made = rewriting.differentiate(ir, half, "unknown-linux-gnu", source)
        code = ptx.emit(made.ir, target, source).decode()
        raise _FinishedError(DeviceHalf(made.ir, code, made.warnings))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(derivatives, "for_gpu", stop)
        with pytest.raises(_FinishedError) as raised:
            step(folder, platform, name)
    return raised.value.args[0]


def emulator(half, folder):
    """Compiles a device half for this machine, with emulator.c in the place of a GPU."""
    ir = half.ir
    for name in re.findall(r"^(@\S+) = external .*addrspace\(3\) .*", ir, re.M):
        ir = re.sub(rf"^{re.escape(name)} = .*\n", "", ir, flags=re.M)
        ir = re.sub(rf"{re.escape(name)}\b", "@dynamic_shared", ir)
    ir += "@dynamic_shared = external addrspace(3) global i8\n"
    for pattern, replacement in {
        r"@llvm\.nvvm\.([\w.]+)": lambda found: f"@nvvm_{found[1].replace('.', '_')}",
        r"^target .*|ptx_kernel | immarg|\"target-(cpu|features)\"=\"[^\"]*\"": "",
        r"^(@.* addrspace\(3\) global .*(undef|poison))": r'\1, section "gpu_shared"',
        r"^(attributes #\d+ = \{)": r'\1 "emulated"',
        r"(@nvvm_vote\w+\(i32[^,]*, i1)": r"\1 zeroext",
        r"@vprintf\b": "@gpu_vprintf",
        r"asm (sideeffect )?\"mov.u32 \$0, %+laneid;\", \"=r\"": "@nvvm_read_ptx_sreg_laneid",
        r'"=l,0"': '"=r,0"',
    }.items():
        ir = re.sub(pattern, replacement, ir, flags=re.M)
    if not re.search(r"^declare .*@nvvm_read_ptx_sreg_laneid", ir, re.M):
        ir += "declare i32 @nvvm_read_ptx_sreg_laneid()\n"
    (folder / "device.ll").write_text(ir)
    flags = ["-c", "-w", "-O1"]
    device = compile_c("linux-x64", folder / "device.o", folder / "device.ll", flags=flags)
    sources = (device, KERNELS / "emulator.c")
    return CHECK["Emulator"](compile_c("linux-x64", folder / "emulated", *sources, shared=True))
