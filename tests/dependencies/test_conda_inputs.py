"""Packages and tools from conda-forge."""

import tomllib
import zlib

import pytest

from support.cli import buildtool
from support.dependencies import bill_of, failure, names_in, output, recipe, slow, wheels_of
from support.systems import tools_cache

CHECKSUM_C = """
    #include <zlib.h>
    int checksum(void) { return crc32(0, (const Bytef *)"wheel", 5) & 0xffff; }
"""
WITH_ZLIB = """
    [inputs.z]
    conda = "zlib >=1.3"
    [build]
    platforms = ["linux-x64", "win-x64", "macos-arm64", "musl-x64"]
    [[library]]
    name = "sums"
    sources = ["*.c"]
    uses = ["z"]
"""
PRINT = "import sums; print(sums.load().checksum())"
EXPECTED = str(zlib.crc32(b"wheel") & 0xFFFF)


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    return recipe(tmp_path_factory.mktemp("conda") / "sums", WITH_ZLIB, {"sums.c": CHECKSUM_C})


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64", slow("macos-arm64")])
def test_a_package_is_bundled_with_its_licence(sums, platform):
    """Linux may be assumed to have a zlib, but not one as new as that which was built against."""
    (wheel,), _ = wheels_of(sums, platform)
    bundled = bill_of(wheel)["bundled", "libzlib"]
    assert bundled["purl"].startswith("pkg:conda/libzlib@1.3")
    assert bundled["licenses"] == [{"expression": "Zlib"}]
    assert any(name.startswith("licenses/third-party/libzlib/") for name in names_in(wheel))
    if platform != "macos-arm64":
        assert output([wheel], PRINT, platform) == EXPECTED


def test_the_lock_pins_every_platform_and_serves_offline(sums):
    wheels_of(sums)
    locked = tomllib.loads((sums / "recipe.lock").read_text())["environment"]
    assert {each["platform"]: "packages" in each for each in locked} == {
        **dict.fromkeys(("linux-x64", "win-x64", "macos-arm64"), True),
        "musl-x64": False,
    }
    buildtool("lock", "--check", cwd=sums)
    assert output(wheels_of(sums, "linux-x64", "--offline", "--rebuild")[0], PRINT) == EXPECTED
    message, hint = failure(sums, 3, "musl-x64", "--offline")
    assert "cannot supply zlib >=1.3 for musl-x64" in message
    assert '[platform."musl-x64".inputs.z] recipe' in hint


def test_a_platform_can_take_an_input_from_another_source(tmp_path):
    text = f'{WITH_ZLIB}[platform."musl-*".inputs.z]\npath = "own"\n'
    own = {"own/include/zlib.h": "typedef char Bytef;\n#define crc32(...) 1\n"}
    folder = recipe(tmp_path / "sums", text, {"sums.c": CHECKSUM_C, **own})
    assert ("input", "z") in bill_of(wheels_of(folder, "musl-x64")[0][0])


def test_an_unknown_package_is_named(tmp_path):
    text = WITH_ZLIB.replace("zlib >=1.3", "zlib >=999")
    assert "zlib >=999 for linux-x64" in failure(recipe(tmp_path / "a", text, {"a.c": ""}), 3)[0]
    text = WITH_ZLIB.replace("zlib >=1.3", "other::zlib")
    said = buildtool("build", cwd=recipe(tmp_path / "b", text, {}), expect=2).stderr
    assert "does not name a package of conda-forge" in said


@pytest.mark.optin
def test_the_wheel_is_the_same_from_another_cache(sums, tmp_path):
    first = wheels_of(sums)[0][0].read_bytes()
    assert wheels_of(sums, env=tools_cache(tmp_path))[0][0].read_bytes() == first


PROJECTS = {
    "cmake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.15)
            project(sums C)
            find_package(ZLIB REQUIRED)
            add_library(sums sums.c)
            target_link_libraries(sums ZLIB::ZLIB)
        """
    },
    "meson": {
        "meson.build": "project('s', 'c')\n"
        "library('sums', 'sums.c', dependencies: dependency('zlib'))"
    },
    "script": {"Makefile": "libsums.so:\n\t$(CC) -shared sums.c -lz -o $@\n"},
}


@pytest.mark.optin
@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
@pytest.mark.parametrize("system", PROJECTS)
def test_every_build_system_finds_a_package(system, platform, tmp_path):
    text = f'[inputs.z]\nconda = "zlib"\n[build]\nsystem = "{system}"\n[[library]]\nname = "sums"'
    folder = recipe(tmp_path / "sums", text, {"sums.c": CHECKSUM_C, **PROJECTS[system]})
    assert output(wheels_of(folder, platform)[0], PRINT, platform) == EXPECTED


SNAPPY = WITH_ZLIB.replace("zlib >=1.3", "snappy").replace("*.c", "sums.cc")


@pytest.mark.parametrize(
    ("platform", "theirs"), [("win-x64", "MSVC"), slow("linux-x64", "libstdc++")]
)
def test_a_cxx_interface_of_another_compiler_is_refused(platform, theirs, tmp_path):
    """No type of the C++ library is in this signature, so on Linux the link would succeed."""
    source = '#include <fmt/base.h>\nextern "C" void fail() { fmt::report_error("x"); }'
    folder = recipe(tmp_path / "sums", SNAPPY.replace("snappy", "fmt >=11"), {"sums.cc": source})
    message, _ = failure(folder, 3, platform)
    assert "the C++ interface of the conda package fmt" in message
    assert theirs in message


@pytest.mark.optin
def test_a_c_interface_with_libstdcxx_behind_it_works(tmp_path):
    source = """
        #include <snappy-c.h>
        #include <string>
        extern "C" int checksum() {
          std::string plain(1000, 'a'), packed(2000, 0);
          size_t size = packed.size();
          snappy_compress(plain.data(), plain.size(), packed.data(), &size);
          snappy_uncompressed_length(packed.data(), size, &size);
          return size;
        }
    """
    assert (
        output(wheels_of(recipe(tmp_path / "sums", SNAPPY, {"sums.cc": source}))[0], PRINT)
        == "1000"
    )


def test_tools_are_locked_and_come_first_on_the_path(tmp_path):
    text = """
        [build]
        system = "script"
        tools = ["gperf"]
        script = '''
        case $(command -v gperf) in /usr/*) exit 1;; esac
        printf 'alpha\\nbeta\\n' | gperf --includes >table.c
        $CC -shared table.c -o libwords.so
        '''
        [[library]]
        name = "words"
    """
    folder = recipe(tmp_path / "words", text, {})
    assert "no pin for build.tools" in buildtool("lock", "--check", cwd=folder, expect=2).stderr
    code = "import words; f = words.load().in_word_set; print(bool(f(b'beta', 4)), f(b'zeta', 4))"
    assert output(wheels_of(folder)[0], code) == "True 0"
    pins = (folder / "recipe.lock").read_text()
    buildtool("lock", cwd=folder)
    assert "/gperf-" in pins
    assert (folder / "recipe.lock").read_text() == pins
