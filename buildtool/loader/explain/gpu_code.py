"""Says whether a build's kernels can run on this machine's GPUs, with this driver."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..cuda.driver import Device
    from ..manifest import Build, GpuImage


def problem(build: Build, devices: Iterable[Device], driver: tuple[int, int]) -> str:
    """Returns the first reason why a kernel can't run, with its next step, or an empty string."""
    problems = (
        _problem(file, images, device, driver)
        for device in devices
        for file, record in build["files"].items()
        for images in record["gpu_code"]
        if any(device.capability)
    )
    return next(filter(None, problems), "")


def serves(image: GpuImage, capability: tuple[int, int]) -> bool:
    """Returns whether an image runs on a GPU with that compute capability.

    Machine code also runs on later GPUs of its major, and PTX on all later GPUs. The suffix `f`
    limits both to the major, and `a` to exactly that capability.
    """
    architecture, own = image["architecture"], capability_of(image["architecture"])
    if architecture.endswith("a"):
        return own == capability
    crosses_majors = image["is_ptx"] and not architecture.endswith("f")
    return own <= capability and (crosses_majors or own[0] == capability[0])


def capability_of(architecture: str) -> tuple[int, int]:
    """Returns the compute capability of an architecture, such as (9, 0) for "90a"."""
    return divmod(int(architecture.rstrip("af")), 10)


def listed(images: Iterable[GpuImage]) -> str:
    """Returns the images' names, as nvcc spells them."""
    return ", ".join(f"{'compute' if i['is_ptx'] else 'sm'}_{i['architecture']}" for i in images)


def _problem(file: str, images: list[GpuImage], device: Device, driver: tuple[int, int]) -> str:
    gpu = f"the {device.name} (compute capability {_dotted(device.capability)})"
    usable = [image for image in images if serves(image, device.capability)]
    if not usable:
        return (
            f"{file} has no code for {gpu}, only for {listed(images)}: ask its maintainers to add"
            f' "{device.capability[0]}{device.capability[1]}" to cuda-architectures'
        )
    best = min(usable, key=lambda image: image["driver"])
    if best["driver"] <= driver:
        return ""
    return (
        f"the code that {file} has for {gpu} is {listed([best])}, which needs a driver for"
        f" CUDA {_dotted(best['driver'])}, and this one supports CUDA {_dotted(driver)}:"
        " upgrade NVIDIA's driver"
    )


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"
