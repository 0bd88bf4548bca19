"""Checks that the CPU has the features that the wheel needs.

It asks the CPU that runs this process, because an emulator may hide the machine's features.
"""

from __future__ import annotations

import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from . import Package
    from .manifest import CpuFeature

# void query(uint32_t r[5]): r[0] holds the leaf; fills in eax, ebx, ecx and edx, and, for leaf 1,
# XCR0 if the system has enabled xgetbv. Python has no other way to run these two instructions.
_FIRST_ARGUMENT = "4989c8" if sys.platform == "win32" else "4989f8"  # mov r8, rcx or rdi
_QUERY = (
    "f30f1efa",  # endbr64
    _FIRST_ARGUMENT,
    "53",  # push rbx
    "418b00",  # mov eax, [r8]
    "4189c1",  # mov r9d, eax
    "31c9",  # xor ecx, ecx
    "0fa2",  # cpuid
    "418900",  # mov [r8], eax
    "41895804",  # mov [r8+4], ebx
    "41894808",  # mov [r8+8], ecx
    "4189500c",  # mov [r8+12], edx
    "5b",  # pop rbx
    "4183f901",  # cmp r9d, 1
    "750f",  # jne to the ret
    "0fbae11b",  # bt ecx, 27 (OSXSAVE)
    "7309",  # jnc to the ret
    "31c9",  # xor ecx, ecx
    "0f01d0",  # xgetbv
    "41894010",  # mov [r8+16], eax
    "c3",  # ret
)
_REGISTERS = ("eax", "ebx", "ecx", "edx")
_PAGE = 4096


def check(package: Package) -> None:
    """Raises if the CPU lacks a required feature. One that can't be queried counts as present."""
    features = package.manifest["cpu_features"]
    has: Callable[[CpuFeature], bool] = _system_probe
    if sys.platform != "darwin" and "cpuid" in features[0]:
        has = _cpuid_probe() or _cpuinfo_probe
    if absent := [feature["title"] for feature in features if not has(feature)]:
        from .explain import unsupported

        raise unsupported.missing_features(package, absent)


def _system_probe(feature: CpuFeature) -> bool:
    if sys.platform == "win32":
        present = ctypes.WinDLL("kernel32").IsProcessorFeaturePresent
        return "windows" not in feature or bool(present(feature["windows"]))
    system = ctypes.CDLL(None)
    if sys.platform == "darwin":
        if "sysctl" not in feature:
            return True
        value, size = ctypes.c_int(), ctypes.c_size_t(4)
        pointers = (ctypes.byref(value), ctypes.byref(size), None, ctypes.c_size_t(0))
        return bool(system.sysctlbyname(feature["sysctl"].encode(), *pointers) or value.value)
    entry, bit = feature["auxv"]
    system.getauxval.restype = ctypes.c_ulong
    return bool(system.getauxval(ctypes.c_ulong(entry)) >> bit & 1)


def _cpuid_probe() -> Callable[[CpuFeature], bool] | None:
    """Returns a test that runs `cpuid`, or `None` if executable memory is unavailable."""
    address = _executable_copy(bytes.fromhex("".join(_QUERY)))
    if address is None:
        return None
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)

    def query(leaf: int) -> list[int]:
        registers = (ctypes.c_uint32 * 5)(leaf)
        function(registers)
        return list(registers)

    def has(feature: CpuFeature) -> bool:
        leaf, register, bit = feature["cpuid"]
        state = feature.get("xcr0", 0)
        is_answered = query(leaf & 0x80000000)[0] >= leaf
        is_set = query(leaf)[_REGISTERS.index(register)] >> bit & 1
        return bool(is_answered and is_set and query(1)[4] & state == state)

    return has


def _executable_copy(code: bytes) -> int | None:
    """Copies code to an executable page and returns its address, or `None` if that is forbidden.

    The page is never writable and executable at once.
    """
    size = ctypes.c_size_t(_PAGE)
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        kernel.VirtualAlloc.restype = ctypes.c_void_p
        commit, read_write, read_execute = 0x3000, 0x04, 0x20
        page = ctypes.c_void_p(kernel.VirtualAlloc(None, size, commit, read_write))
        if not page:
            return None
        ctypes.memmove(page, code, len(code))
        done = kernel.VirtualProtect(page, size, read_execute, ctypes.byref(ctypes.c_uint32()))
        return page.value if done else None
    system = ctypes.CDLL(None)
    system.mmap.restype = ctypes.c_void_p
    private_anonymous, read_write, read_execute = 0x22, 3, 5
    mapped = system.mmap(None, size, read_write, private_anonymous, -1, ctypes.c_long(0))
    page = ctypes.c_void_p(mapped)
    if mapped == ctypes.c_void_p(-1).value:
        return None
    ctypes.memmove(page, code, len(code))
    return None if system.mprotect(page, size, read_execute) else page.value


def _cpuinfo_probe(feature: CpuFeature) -> bool:
    try:
        with open("/proc/cpuinfo", "rb") as file:
            flags = next((line.split() for line in file if line.startswith(b"flags")), None)
    except OSError:
        return True
    return flags is None or feature["cpuinfo"].encode() in flags
