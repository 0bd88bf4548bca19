"""Everyday flags of gcc and GNU ld mean what they mean there, from `sources` and from CMake."""

import functools
import random
import re
import subprocess

import pefile
import pytest
from toolchain.differential import (
    GCC,
    SYSTEMS,
    Library,
    build,
    build_with_gcc,
    refusal,
    write_project,
)

from buildtool.binary.read import read_binary
from support.cli import build_wheels, buildtool, write_files
from support.projects import hello_project, member
from support.targets import run_program

LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Og", "-Ofast", "-O4")
X86_CPUS = (
    *("-mtune=haswell", "-mtune=generic", "-mtune=intel", "-march=x86-64-v2", "-march=core-avx2"),
    *("-march=nehalem -mtune=skylake-avx512", "-march=haswell -mno-avx2", "-msse4.2 -mabm"),
)
ARM_CPUS = (
    *("-march=armv8-a+crc", "-mcpu=neoverse-n1", "-mtune=neoverse-v1", "-mtune=generic"),
    *("-march=armv8.2-a+dotprod", "-mcpu=cortex-a72.cortex-a53", "-mabi=lp64", "-mcpu=ares"),
)
CFLAGS = (
    *("-flto", "-flto=auto", "-flto=2 -ffat-lto-objects", "-fno-lto", "-g3", "-pipe", "-pthread"),
    *("-std=c99", "-std=gnu11", "-funsigned-char", "-fsigned-char", "-fshort-enums", "-fcommon"),
    *("-fvisibility=hidden", "-fstack-protector-strong", "-fno-plt", "-UNDEBUG", "-fwrapv"),
    *("-fno-tree-dse -fipa-pta", "-ftree-vectorize -funroll-loops"),
    *("-Wall -Wlogical-op", "-fno-semantic-interposition", "-ffunction-sections -fdata-sections"),
)
LDFLAGS = (
    *("-Wl,--gc-sections", "-Wl,-O1,--sort-common", "-Wl,--as-needed", "-Wl,--no-undefined", "-s"),
    *("-Wl,--exclude-libs,ALL", "-Wl,--undefined=other_file", "-static-libgcc", "-lm"),
    *("-Wl,--version-script={}/meaning.map", "-Wl,--defsym=public_alias=public_function"),
    *("-Wl,--wrap=wrapped", "-Wl,--warn-once,--no-warn-mismatch", "-Wl,-Bsymbolic-functions"),
    *("-Wl,--start-group,--end-group", "-Wl,--require-defined=public_function"),
)
ELF_LDFLAGS = ("-Wl,-z,relro,-z,now", "-Wl,--hash-style=both", "-Wl,--build-id=sha1", "-rdynamic")
PE_LDFLAGS = ("-Wl,--nxcompat", "-Wl,--export-all-symbols", "-Wl,--major-image-version,2")
COUNT = 8
SEEDS = (0, *(pytest.param(seed, marks=pytest.mark.optin) for seed in range(1, 6)))


def spread(platform, seed):
    """Deals the flags out among the libraries, so that each seed uses every flag once."""
    chance = random.Random(f"{platform} {seed}")

    def dealt(*piles):
        hands = [[] for _ in range(COUNT)]
        for pile in piles:
            for index, flags in enumerate(chance.sample(pile, len(pile))):
                hands[index % COUNT] += flags.split()
        return map(tuple, hands)

    cflags = dealt(LEVELS, ARM_CPUS if platform == "linux-aarch64" else X86_CPUS, CFLAGS)
    ldflags = dealt((*LDFLAGS, *(PE_LDFLAGS if platform == "win-x64" else ELF_LDFLAGS)))
    libraries = []
    for index, (of_compile, of_link) in enumerate(zip(cflags, ldflags, strict=True)):
        # With LTO, MinGW's gcc fails on --defsym, and with a version script its DLL crashes.
        is_faulty = platform == "win-x64" and bool(re.search("script|defsym", " ".join(of_link)))
        own = (*of_compile, *["-fno-lto"] * is_faulty)
        libraries.append(Library(f"flags{index}", ("meaning.c", "meaning_other.c"), own, of_link))
    return libraries


@pytest.fixture(scope="module")
def meanings(tmp_path_factory, run):
    """For each library's flags, what it prints and what it exports."""

    @functools.cache
    def find(platform, maker, seed):
        folder, libraries = tmp_path_factory.mktemp(maker) / "flags", spread(platform, seed)
        if maker == "gcc":
            made = build_with_gcc(folder, platform, libraries)
        else:
            made = build(write_project(folder, maker, libraries, "flags"), platform)
        found = {}
        for each in libraries:
            file, flags = made.file(each.name), " ".join((*each.cflags, *each.ldflags))
            exports = {
                (e.name, e.version) for e in read_binary(file).exports if e.name != e.version
            }
            said = run(platform, ("local", file, "probe_meaning"))
            # gcc's LTO loses --wrap, and MinGW's linker does not export what --defsym defines.
            faults = ["wrapped()"] * ("-flto" in flags) + ["public_alias"] * (platform == "win-x64")
            ignored = ("buildtool_", *faults)
            found[flags] = {each for each in (*said, *exports) if not each[0].startswith(ignored)}
        return found

    return find


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("platform", GCC)
def test_flags_mean_what_they_mean_to_gcc(meanings, platform, system, seed):
    ours, theirs = meanings(platform, system, seed), meanings(platform, "gcc", seed)
    differing = (flags for flags in theirs if ours[flags] != theirs[flags])
    assert {f: (ours[f] - theirs[f], theirs[f] - ours[f]) for f in differing} == {}


def code_of(made, name):
    command = ["objdump", "-d", "--no-show-raw-insn", made.file(name)]
    return subprocess.check_output(command, text=True).partition("Disassembly")[2]


@pytest.mark.parametrize("system", SYSTEMS)
def test_flags_reach_the_machine_code(tmp_path, system):
    flags = {
        "two": ("-O2",),
        "three": ("-O3",),
        "tuned": ("-O3", "-mtune=haswell"),
        "native": ("-O3", "-march=native"),
        "raised": ("-O3", "-march=haswell"),
    }
    libraries = [Library(name, ("loops.c",), each) for name, each in flags.items()]
    made = build(write_project(tmp_path / "loops", system, libraries, "loops"), "linux-x64")
    code = {name: code_of(made, name) for name in flags}
    assert code["two"].count("\n") != code["three"].count("\n")
    assert [name for name in flags if re.search(r"\sv[a-z]+ ", code[name])] == ["raised"]
    messages = " ".join(made.messages.split())
    assert "left out -march=native" in messages
    assert re.findall(r"all of '(\w+)' is compiled with", messages)[:1] == ["raised"]


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64", "macos-arm64"])
def test_a_linker_flag_that_nothing_knows_is_refused_by_name(tmp_path, platform):
    library = Library("one", ("meaning_other.c",), ldflags=("-Wl,--no-such-option",))
    project = write_project(tmp_path / "one", "sources", [library])
    assert "--no-such-option" in refusal(project, platform)


@pytest.mark.parametrize("flag", ["-funsigned-bitfields", "-fnon-call-exceptions"])
def test_a_flag_that_clang_would_pass_over_is_refused_by_name(tmp_path, flag):
    project = write_project(tmp_path / "one", "sources", [Library("one", ("loops.c",), (flag,))])
    assert f"cannot-honour={flag}" in refusal(project, "linux-x64")


@pytest.mark.parametrize("platform", ["linux-x64", "win-x64"])
def test_checks_that_flags_ask_for_are_made(tmp_path, platform):
    recipe = """
        [project]
        name = "checked"
        version = "1"
        [[executable]]
        name = "overflow"
        sources = "overflow.c"
        cflags = "-fsanitize=undefined"
        [[executable]]
        name = "index"
        sources = "index.cpp"
        cflags = "-D_GLIBCXX_ASSERTIONS"
    """
    sources = {
        "overflow.c": "int main(int count, char **) { volatile int sum = 0x7fffffff + count; }",
        "index.cpp": "#include <vector>\nint main(int n, char **) { std::vector<int>(1)[n]; }",
    }
    made = build(write_files(tmp_path / "checked", {"recipe.toml": recipe, **sources}), platform)
    for name, message in (("overflow", "signed integer overflow"), ("index", "")):
        (program,) = made.folder.glob(f"{name}*")
        program.chmod(0o755)
        done = run_program(platform, program, check=False, timeout=60)
        assert done.returncode
        assert message in done.stderr


def test_a_dll_exports_what_it_takes_from_a_static_library_as_with_mingw(tmp_path):
    sources = {
        "api.c": "int core(void); int api(void) { return core(); }",
        "core.c": "int core(void) { return 1; }",
        "unused.c": "int unused;",
        "recipe.toml": '[project]\nname = "parts"\nversion = "1"\n[[library]]\nname = "api"\n'
        'sources = "api.c"\nldflags = "libcore.a"',
    }
    project, gcc = write_files(tmp_path / "parts", sources), GCC["win-x64"].format("gcc")
    for command in (
        f"{gcc} -c core.c unused.c",
        "x86_64-w64-mingw32-ar rc libcore.a core.o unused.o",
        f"{gcc} -shared api.c libcore.a -o theirs.dll",
    ):
        subprocess.run(command.split(), cwd=project, check=True)
    for library in (build(project, "win-x64").file("api"), project / "theirs.dll"):
        assert {each.name for each in read_binary(library).exports} == {"api", "core"}


@pytest.mark.parametrize(
    ("cflags", "macro"), [("-march=corei7-avx", "__AVX__"), ("-march=k8-sse3", "__SSE3__")]
)
def test_a_hyphen_in_gccs_name_of_a_cpu_takes_nothing_away(tmp_path, cflags, macro):
    files = {"check.c": f"#ifndef {macro}\n#error\n#endif\n"}
    said = buildtool("build", cwd=hello_project(tmp_path, f'cflags = ["{cflags}"]', files)).stderr
    assert "build.cpu-features" in said


def test_windows_version_numbers_reach_their_own_fields(tmp_path):
    extra = 'ldflags = ["-Wl,--major-subsystem-version,10,--major-os-version,7"]'
    wheel = build_wheels(hello_project(tmp_path, extra), tmp_path / "out", "win-x64")["win-x64"]
    header = pefile.PE(data=member(wheel, "hello.dll")).OPTIONAL_HEADER
    assert (header.MajorSubsystemVersion, header.MajorOperatingSystemVersion) == (10, 7)
