"""The parts of the runtime that a binary contains, whose licence notices its wheel must carry."""

from buildtool.base.components import Component
from buildtool.base.platforms import Platform
from buildtool.toolchain.zig import install

_LLVM = "Apache-2.0 WITH LLVM-exception"
# A part is a name, a licence, and the path of its notice within zig's folder.
_Part = tuple[str, str, str]
_UNWINDER: _Part = ("libunwind", _LLVM, "lib/libunwind/LICENSE.TXT")
_BY_LIBC: dict[str, tuple[_Part, ...]] = {
    "ucrt": (("mingw-w64-runtime", "ZPL-2.1", "lib/libc/mingw/COPYING"), _UNWINDER),
    "musl": (("musl-startup", "MIT", "lib/libc/musl/COPYRIGHT"), _UNWINDER),
}


def of_c_runtime(platform: Platform) -> tuple[Component, ...]:
    """Returns the components behind every link: zig itself, and the parts of its C runtime."""
    version = install.VERSION
    tool = Component("ziglang", version, "tool", f"pkg:pypi/ziglang@{version}", license="MIT")
    parts = (("zig-compiler-rt", "MIT", "LICENSE"), *_BY_LIBC.get(platform.libc, ()))
    return (tool, *map(_component, parts))


def of_libcxx() -> tuple[Component, ...]:
    """Returns the components that linking zig's C++ runtime adds."""
    return (
        _component(("libc++", _LLVM, "lib/libcxx/LICENSE.TXT")),
        _component(("libc++abi", _LLVM, "lib/libcxxabi/LICENSE.TXT")),
    )


def _component(part: _Part) -> Component:
    name, expression, notice = part
    files = (install.folder() / notice,)
    return Component(name, f"zig-{install.VERSION}", "static", None, None, expression, files)
