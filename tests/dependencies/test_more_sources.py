"""NASM and resource files, and sources beside a project's own build system."""

import pefile
import pytest

from support.dependencies import failure, output, recipe, slow, wheels_of
from support.projects import extracted_library
from support.systems import replace_in

MIXED = {
    "asm/answer.asm": """
        %include "half.inc"
        %ifidn __OUTPUT_FORMAT__, macho64
        %define answer _answer
        %endif
        section .text
        global answer
        answer: mov eax, HALF * FACTOR + EXTRA
            ret
    """,
    "asm/half.inc": "%define HALF 20\n",
    "about.rc": """
        #include <winver.h>
        #include "about.h"
        VS_VERSION_INFO VERSIONINFO FILEVERSION MAJOR, FACTOR, 0, 0 { }
    """,
    "about.h": "#define MAJOR 7\n",
}
RECIPE = """
    [[library]]
    name = "mixed"
    sources = ["asm/*.asm", "about.rc"]
    cflags = ["-DFACTOR=2", "-Wall"]
    nasmflags = ["-DEXTRA=2"]
"""
PRINT = "import mixed; print(mixed.load().answer())"


def test_nasm_follows_its_includes(tmp_path):
    folder = recipe(tmp_path / "mixed", RECIPE, MIXED)
    assert output(wheels_of(folder)[0], PRINT) == "42"
    replace_in(folder / "asm/half.inc", "20", "30")
    assert output(wheels_of(folder)[0], PRINT) == "62"
    assert "NASM sources, which are for x86" in failure(folder, 3, "linux-aarch64")[0]
    wheels_of(folder, "macos-x64")


def test_a_dll_gets_its_resources_and_is_reproducible(tmp_path):
    folder = recipe(tmp_path / "mixed", RECIPE, MIXED)
    (wheel,), _ = wheels_of(folder, "win-x64")
    assert output([wheel], PRINT, "win-x64") == "42"
    content = extracted_library(wheel, tmp_path, "mixed").read_bytes()
    dll = pefile.PE(data=content, fast_load=False)
    assert divmod(dll.VS_FIXEDFILEINFO[0].FileVersionMS, 1 << 16) == (7, 2)
    first = wheel.read_bytes()
    assert wheels_of(folder, "win-x64", "--rebuild")[0][0].read_bytes() == first


@pytest.mark.parametrize("platform", ["linux-x64", slow("win-x64"), slow("macos-arm64")])
def test_a_shim_is_linked_into_the_projects_library_and_exported(platform, tmp_path):
    """The project's own export list does not know the shim, and its header is generated."""
    files = {
        "meson.build": """
            project('core', 'c')
            configure_file(output: 'core.h', configuration: {'BASE': 40}, install_dir: 'include')
            script = '-Wl,--version-script=' + meson.current_source_dir() / 'core.map'
            library('core', 'core.c', link_args: script, vs_module_defs: 'core.def', install: true)
        """,
        "core.c": "int hidden(void) { return 2; } int shown(void) { return 1; }",
        "core.map": "CORE_1 { global: shown; local: *; };",
        "core.def": "EXPORTS\nshown\n",
        "shim.c": "#include <core.h>\nint hidden(void); int shim(void) { return BASE + hidden(); }",
    }
    text = '[build]\nsystem = "meson"\n[[library]]\nname = "core"\nsources = ["shim.c"]'
    wheels, _ = wheels_of(recipe(tmp_path / "core", text, files), platform)
    code = "import core; c = core.load(); print(c.shim(), c.shown(), hasattr(c, 'hidden'))"
    if platform != "macos-arm64":
        assert output(wheels, code, platform) == "42 1 False"
