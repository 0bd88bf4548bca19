"""Finds XLA's plugins among the installed packages, without importing them."""

import importlib.util
import os
import sys

from . import UnsupportedPlatformError
from ._errors import PluginError

# A namespace package, and the file in it.
_CPU_PLUGIN = ("xla_plugins", "xla_cpu_pjrt/xla_cpu_pjrt.so")
_CUDA_PLUGINS = (
    ("jax_plugins", "xla_cuda13/xla_cuda_plugin.so"),
    ("jax_plugins", "xla_cuda12/xla_cuda_plugin.so"),
)


def find(platform: str) -> str | None:
    """Returns the path of the plugin for "cpu" or "cuda", or None if jaxlib stands in for it."""
    if platform == "cpu":
        path = _installed(*_CPU_PLUGIN)
        if path or importlib.util.find_spec("jax"):
            return path
        _require_xla_build("CPU", ("linux-x64", "linux-aarch64", "win-x64", "macos-arm64"))
        raise PluginError('XLA is not installed: run `pip install "xla-extra[cpu]"`')
    if platform == "cuda":
        for plugin in _CUDA_PLUGINS:
            if path := _installed(*plugin):
                return path
        _require_xla_build("CUDA", ("linux-x64", "linux-aarch64"))
        raise PluginError(
            'XLA\'s CUDA plugin is not installed: run `pip install "xla-extra[cuda13]"`,'
            " or take [cuda12] for a driver older than 580"
        )
    raise ValueError(
        f"the platform must be 'cpu' or 'cuda', not {platform!r}, unless plugin is set"
    )


def this_platform() -> str:
    """Returns this machine's platform as buildtool names it, such as "linux-x64"."""
    import platform
    import sysconfig

    system = {"win32": "win", "darwin": "macos"}.get(sys.platform, sys.platform)
    if "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or ""):
        system = "musl"
    machine = sysconfig.get_platform().partition("-")[2] if system == "win" else platform.machine()
    return f"{system}-{'x64' if machine in ('x86_64', 'amd64') else machine}"


def _installed(namespace: str, file: str) -> str | None:
    spec = importlib.util.find_spec(namespace)
    folders = (spec and spec.submodule_search_locations) or ()
    return next(filter(os.path.isfile, (os.path.join(each, file) for each in folders)), None)


def _require_xla_build(processor: str, platforms: tuple[str, ...]) -> None:
    if (here := this_platform()) not in platforms:
        raise UnsupportedPlatformError(
            f"xla_extra.Client has no {processor} backend on {here}.",
            why=f"XLA publishes one only for {', '.join(platforms)}.",
            hint="use one of those (WSL counts as Linux), or pass a PJRT plugin of your own as"
            " `plugin`. xla_extra.kernels needs no XLA, and works here.",
        )
