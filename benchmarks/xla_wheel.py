"""Runs a benchmark of xla-extra where that is installed."""

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path


def run_installed(measure, script, extras):
    """Calls `measure` if xla-extra is here. If not, builds it and runs `script` beside it."""
    if importlib.util.find_spec("xla_extra"):
        return measure()

    from buildtool.base import platforms
    from buildtool.testing.environments import Environment

    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, "-m", "buildtool", "build", "xla-extra", "--out", folder]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        [wheel] = (path for path in Path(folder).glob("*.whl") if "-any" not in path.name)
        version = "3.11" if "enzyme" in extras else None  # the one that Enzyme's wheel admits
        environment = Environment(platforms.host(), Path(folder, "environment"), version=version)
        environment.install(wheel, extras=extras)
        finished = environment.run([Path(script).resolve()], check=False, timeout=1800)
        print(finished.output, end="")
        return finished.returncode
