import ctypes
import hashlib
import json
import re
import shutil
import struct
import zipfile

import pytest

from buildtool.audit import audit_wheel, vendors
from buildtool.base import platforms
from buildtool.base.resources import data_dir
from buildtool.binary.read import read_binary
from buildtool.running.runners import runner_for
from support.audit import gnu_library, library, recipe
from support.cli import build_wheels, buildtool, write_files
from support.targets import compile_c, run_program

PLATFORMS = ("linux-x64", "linux-aarch64", "musl-x64", "win-x64", "macos-arm64", "macos-x64")
THIRD_PARTY = "sample-1.0.dist-info/licenses/third-party"
PREBUILT = """
[build]
system = "prebuilt"
fallback = false
"""
OPENER = """
    #include <stdio.h>
    #ifdef _WIN32
    #include <windows.h>
    #define FIND(file) GetProcAddress(LoadLibraryExA(file, 0, LOAD_WITH_ALTERED_SEARCH_PATH), "top")
    #else
    #include <dlfcn.h>
    #define FIND(file) dlsym(dlopen(file, RTLD_NOW), "top")
    #endif
    int main(int count, char **files) { printf("%d", ((int (*)(void))FIND(files[1]))()); }
"""


def plus_one(name, other):
    return f"int {other}(void); int {name}(void) {{ return {other}() + 1; }}"


def prebuilt(folder, audit=""):
    """A recipe for the library `top` in `folder`, whose dependencies are in `vendor`."""
    tables = f'{PREBUILT}[[library]]\nname = "top"\nfile = "*top.*"\n'
    return recipe(folder, f'{tables}[audit]\nsearch-dirs = ["vendor"]\n{audit}')


def needing(platform, folder, name):
    dependency = library(platform, folder / "vendor" / name, "int base(void) { return 41; }")
    library(platform, folder / "top", plus_one("top", "base"), dependency)
    return dependency


def unpack(wheel, folder):
    """The wheel's binaries, by file name."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    found = folder.glob("sample/lib/*")
    return {path.name: path for path in found if path.suffix != ".lib"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """`top` needs `middle` and `base`; `middle` needs `base`."""
    folder, tables = tmp_path_factory.mktemp("bundling") / "project", PREBUILT
    tables += '[[library]]\nname = "top"\n'
    for name in PLATFORMS:
        vendor = folder / name / "vendor"
        base = library(name, vendor / "lib" / "base", "int base(void) { return 20; }")
        middle = library(name, vendor / "lib" / "middle", plus_one("middle", "base"), base)
        source = "int base(void), middle(void); int top(void) { return base() + middle() + 1; }"
        top = library(name, folder / name / "top", source, middle, base)
        write_files(vendor, {"COPYING": "The vendor's terms."})
        tables += f"""
            [platform.{name}]
            library = [{{ name = "top", file = "{name}/{top.name}" }}]
            audit.search-dirs = ["{name}/vendor/lib"]
        """
    return recipe(folder, tables, {"LICENSE": "Our own terms."})


@pytest.fixture(scope="module")
def wheels(project):
    return build_wheels(project, project.parent / "dist", *PLATFORMS)


@pytest.mark.parametrize("name", PLATFORMS)
def test_dependencies_are_bundled_once_each_under_unique_names(wheels, tmp_path, name):
    platform, binaries = platforms.get(name), unpack(wheels[name], tmp_path)
    marked = sorted(re.sub(r"-[0-9a-f]{8}\b", "-X", file) for file in binaries)
    assert marked == [platform.library_name(stem) for stem in ("base-X", "middle-X", "top")]
    assert audit_wheel(wheels[name]).trusted_symbols == 0
    if platform.system != "macos":
        opener = compile_c(name, tmp_path / "opener", OPENER)
        top = runner_for(platform).path(binaries[platform.library_name("top")])
        assert run_program(name, opener, top).stdout == "42"


def test_a_patched_mach_o_file_is_signed_again(wheels, tmp_path):
    for path in unpack(wheels["macos-arm64"], tmp_path).values():
        data = path.read_bytes()
        directory = data.rindex(b"\xfa\xde\x0c\x02")
        hashes, _, _, pages, limit, page_bits = struct.unpack_from(">16x5I3xB", data, directory)
        signed = (data[:limit][page << page_bits :][: 1 << page_bits] for page in range(pages))
        expected = b"".join(hashlib.sha256(page).digest() for page in signed)
        assert data[directory + hashes :].startswith(expected)
        assert pages


def test_the_wheel_credits_what_is_bundled(wheels):
    with zipfile.ZipFile(wheels["linux-x64"]) as archive:
        notices = {n: archive.read(n) for n in archive.namelist() if "/third-party/" in n}
        sbom = json.loads(archive.read("sample-1.0.dist-info/sboms/buildtool.cdx.json"))
    assert [name.split("/")[-2] for name in notices] == ["libbase", "libmiddle"]
    assert set(notices.values()) == {b"The vendor's terms."}
    assert {component["name"] for component in sbom["components"]} == {"libbase", "libmiddle"}


def test_bundling_gives_the_same_bytes_elsewhere(project, wheels, tmp_path, own_cache):
    moved = shutil.copytree(project, tmp_path / "another é place")
    for name, wheel in build_wheels(moved, tmp_path / "dist", *PLATFORMS).items():
        assert wheel.read_bytes() == wheels[name].read_bytes(), name


def test_a_changed_dependency_renames_all_that_need_it(project, wheels, tmp_path):
    changed = shutil.copytree(project, tmp_path / "project")
    library("linux-x64", changed / "linux-x64/vendor/lib/base", "int base(void) { return 0; }")
    wheel = build_wheels(changed, tmp_path / "dist", "linux-x64")["linux-x64"]
    old, new = unpack(wheels["linux-x64"], tmp_path / "old"), unpack(wheel, tmp_path / "new")
    assert old.keys() & new.keys() == {"libtop.so"}
    assert [ctypes.CDLL(found["libtop.so"]).top() for found in (old, new)] == [42, 2]


def test_a_library_with_two_names_is_bundled_once(tmp_path):
    folder = tmp_path / "project"
    real = gnu_library(folder / "vendor/libbase.so.1.2", {"a.c": "int base(void) { return 41; }"})
    for alias in ("libbase.so.1", "libalias.so"):
        real.with_name(alias).symlink_to(real.name)
    flags = [
        "-Wl,--no-as-needed",
        "-Lvendor",
        "-l:libbase.so.1",
        "-lalias",
        "-Wl,-rpath,/old/build",
    ]
    gnu_library(folder / "libtop.so", {"a.c": plus_one("top", "base")}, flags)
    wheel = build_wheels(prebuilt(folder), tmp_path / "dist", "linux-x64")["linux-x64"]
    binaries = unpack(wheel, tmp_path / "unpacked")
    assert len(binaries) == 2
    assert read_binary(binaries["libtop.so"]).run_paths == ("$ORIGIN",)
    assert ctypes.CDLL(binaries["libtop.so"]).top() == 42


def test_a_library_compiled_here_gets_its_dependency_bundled(tmp_path):
    folder = tmp_path / "project"
    library("linux-x64", folder / "vendor/base", "int base(void) { return 41; }")
    tables = '[[library]]\nname = "top"\nsources = ["top.c"]\nldflags = ["-Lvendor", "-lbase"]'
    recipe(folder, tables, {"top.c": plus_one("top", "base"), "LICENSE": "Our own terms."})
    result = buildtool("build", folder, "--platform", "linux-x64", "--out", tmp_path)
    assert "found no licence notice" in result.stderr
    binaries = unpack(next(tmp_path.glob("*x86_64.whl")), tmp_path / "unpacked")
    assert ctypes.CDLL(binaries["libtop.so"]).top() == 42

    write_files(folder, {"vendor/libbase.so.LICENSE": "The vendor's terms."})
    with zipfile.ZipFile(build_wheels(folder, tmp_path, "linux-x64")["linux-x64"]) as archive:
        assert archive.read(f"{THIRD_PARTY}/libbase/libbase.so.LICENSE") == b"The vendor's terms."


def test_the_system_compilers_runtime_is_bundled_with_its_packages_notice(tmp_path):
    usual = (data_dir("platforms") / "linux-x64.toml").read_text()
    recent = re.sub(r"2([._])17", r"2\g<1>99", usual.replace(', "manylinux2014_x86_64"', ""))
    tables = '[[library]]\nname = "top"\nsources = ["top.c"]\nldflags = ["-lgomp"]'
    source = "int omp_get_level(void); int top(void) { return omp_get_level() + 42; }"
    recipe(tmp_path, tables, {"top.c": source, "platforms/linux-x64.toml": recent})
    own = {"BUILDTOOL_PLATFORM_PATH": tmp_path / "platforms"}
    buildtool("build", "--toolchain", "system", cwd=tmp_path, env=own)
    binaries = unpack(next(tmp_path.glob("dist/*x86_64.whl")), tmp_path / "unpacked")
    assert any(re.fullmatch(r"libgomp-\w{8}\.so\.1", name) for name in binaries)
    assert ctypes.CDLL(binaries["libtop.so"]).top() == 42
    assert "GCC" in (tmp_path / "unpacked" / THIRD_PARTY / "libgomp/copyright").read_text()


def test_mingws_cxx_runtime_is_bundled_or_the_build_fails(tmp_path):
    folder, out = tmp_path / "project", tmp_path / "dist"
    runtime = needing("win-x64", folder, "libstdc++-6.dll")
    wheel = build_wheels(prebuilt(folder), out, "win-x64")["win-x64"]
    binaries = unpack(wheel, tmp_path / "unpacked")
    (bundled,) = binaries.keys() - {"top.dll"}
    assert re.fullmatch(r"libstdc\+\+-6-[0-9a-f]{8}\.dll", bundled)
    assert bundled in read_binary(binaries["top.dll"]).needed

    library("win-arm64", runtime, "int base(void) { return 41; }")
    result = buildtool("build", folder, "--platform", "win-x64", "--out", out, expect=5)
    assert "needs libstdc++-6.dll" in result.stderr
    assert str(runtime.parent) in result.stderr


@pytest.mark.parametrize(
    ("platform", "name"), [("linux-x64", "libcudart.so.12"), ("win-x64", "MSVCP140.dll")]
)
def test_nvidias_and_microsofts_libraries_are_bundled_only_on_request(tmp_path, platform, name):
    folder, out = tmp_path / "project", tmp_path / "dist"
    original = needing(platform, folder, name)
    result = buildtool("build", prebuilt(folder), "--platform", platform, "--out", out, expect=5)
    assert name.lower() in result.stderr.lower()

    wheel = build_wheels(prebuilt(folder, f'bundle = ["{name.lower()}"]'), out, platform)[platform]
    assert unpack(wheel, tmp_path / "bundled")[name].read_bytes() == original.read_bytes()

    wheel = build_wheels(prebuilt(folder, f'external = ["{name}"]'), out, platform)[platform]
    assert name not in unpack(wheel, tmp_path / "external")
    assert audit_wheel(wheel).trusted_symbols == 1


def test_the_driver_is_never_bundled(tmp_path):
    needing("linux-x64", tmp_path, "libcuda.so.1")
    result = buildtool("build", prebuilt(tmp_path, 'bundle = ["*"]'), "--out", tmp_path, expect=5)
    assert "[cuda] libtop.so is linked against libcuda.so.1" in result.stderr


def test_only_the_vendors_own_names_are_restricted():
    theirs = (
        "libcudnn_ops.so.9 cupti64_2025.1.0.dll nvJitLink_130_0.dll libnppicc.so.12 vcomp140.dll"
    )
    others = "libcurl.so.4 libcups.so.2 libcudawrap.so msvcrt.dll libomp.dll libnuma.so.1"
    assert all(map(vendors.is_restricted, theirs.split()))
    assert not any(map(vendors.is_restricted, others.split()))
