"""When and from where the library is loaded, and what calls do without it."""

import dataclasses
import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import stubgen
from buildtool.base import platforms
from buildtool.binary.read import read_binary
from buildtool.running.runners import runner_for
from stubgen import Fallback, Symbol
from support.stubs import LINUX, PROGRAMS, build_library, build_program, stubs_of
from support.targets import RUNNABLE, compile_c, run_program

ABSENT = (
    Symbol("absent_status"),
    Symbol("absent_wide", fallback=Fallback("status", -(1 << 40))),
    Symbol("absent_describe", fallback=Fallback("describe", 3)),
    *(
        Symbol(f"absent_{kind}", fallback=Fallback(kind))
        for kind in ("string", "pointer", "size", "void", "abort")
    ),
)
FALLBACKS = {
    "status": "7",
    "again": "7",
    "wide": str(-(1 << 40)),
    "pointer": "0",
    "size": "0",
    "describe": "3",
    "describe_null": "3",
}
NOT_FOUND = "sample: library not found"
WOULD_NOT_LOAD = "sample: library found but would not load"

everywhere = pytest.mark.parametrize("sample", RUNNABLE, indirect=True)
each_loader = pytest.mark.parametrize("sample", ["linux-x64", "musl-x64", "win-x64"], indirect=True)
on_windows = pytest.mark.parametrize("sample", ["win-x64"], indirect=True)


@dataclass(frozen=True)
class Sample:
    platform: str
    library: Path
    description: stubgen.Library
    stubs: stubgen.Stubs
    program: Path

    def run(self, *arguments, installed=True, **options):
        options.setdefault("library_path", [self.library.parent] if installed else [])
        done = run_program(self.platform, self.program, *arguments, timeout=60, **options)
        return dict(line.split("=", 1) for line in done.stdout.splitlines())

    def run_with(self, scenario, text, **options):
        """Passes `text` in a file."""
        file = self.program.with_name("argument")
        file.write_bytes(text.encode())
        return self.run(scenario, file, **{"installed": False, **options})

    def spell(self, path):
        return runner_for(platforms.get(self.platform)).path(path)

    def copy_to(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(self.library, folder))

    @functools.cached_property
    def dependent(self):
        """A library under the sample's name that needs a file in another folder, and that file."""
        folder = self.program.parent.parent
        needed = build_library(self.platform, folder / "needed", "needed", "int ten(){return 10;}")
        source = "int ten(void); int add(int a, int b) { return a + b + ten(); }"
        name = [f"-L{needed.parent}", "-lneeded"]
        built = build_library(self.platform, folder / "dependent", "sample", source, flags=name)
        return built, needed


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def build_once(platform):
        folder = tmp_path_factory.mktemp(platform)
        library = build_library(platform, folder / "lib", "sample", PROGRAMS / "sample_library.c")
        found = stubgen.read_library(library, platform, on_missing=7)
        found = dataclasses.replace(found, symbols=found.symbols + ABSENT, preload=("*needed.*",))
        stubs = stubgen.generate(found, platform, folder / "stubs")
        main, output = PROGRAMS / "sample_main.c", folder / "bin" / "main"
        program = build_program(platform, output, main, stubs=stubs, flags=["-rdynamic"])
        return Sample(platform, library, found, stubs, program)

    return build_once


@pytest.fixture
def sample(request, build):
    return build(request.param)


@each_loader
def test_nothing_is_loaded_before_the_first_call(sample):
    assert sample.run("lazy") == {"error": "NULL", "path": "NULL"}
    assert not [name for name in read_binary(sample.program).needed if "sample" in name]


@everywhere
def test_the_systems_search_finds_the_library(sample):
    path = sample.spell(sample.library)
    assert sample.run("report") == {"add": "3", "error": "NULL", "available": "1", "path": path}


@everywhere
def test_a_missing_symbol_returns_its_fallback_and_the_others_work(sample):
    seen = sample.run("fallbacks")
    assert seen.items() >= {**FALLBACKS, "add": "3", "has": "1000"}.items()
    for key, kind in (("status_error", "status"), ("string", "string"), ("described", "describe")):
        start = f"sample: symbol missing: absent_{kind} in {sample.spell(sample.library)}: "
        assert seen[key].startswith(start)
        assert len(seen[key]) > len(start)


@everywhere
def test_without_the_library_every_function_returns_its_fallback(sample):
    seen = sample.run("fallbacks", installed=False)
    assert seen.items() >= {**FALLBACKS, "add": "7", "has": "0"}.items()
    assert seen["string"] == seen["described"] == seen["status_error"]
    assert seen["string"].startswith(NOT_FOUND)
    assert sample.library.name in seen["string"]
    assert "No such file" in seen["string"] or "(error 126)" in seen["string"]


@each_loader
def test_a_function_with_nothing_safe_to_return_ends_the_process_with_the_reason(sample):
    done = run_program(sample.platform, sample.program, "abort", check=False)
    assert done.returncode == (3 if sample.platform == "win-x64" else -6)
    assert f"fatal: cannot call absent_abort: {NOT_FOUND}" in done.stderr


@everywhere
def test_set_path_mends_an_earlier_failure_until_the_library_is_loaded(sample, tmp_path):
    path = sample.spell(sample.copy_to(tmp_path / "디버그 é [x]"))
    assert sample.run_with("mend", path) == {
        "before": "7",
        "set": "0",
        "forgotten": "NULL",
        "add": "3",
        "error": "NULL",
        "available": "1",
        "path": path,
        "same": "0",
        "too_late": "-1",
        "after": "3",
    }


@each_loader
def test_a_null_path_goes_back_to_the_systems_search(sample):
    assert sample.run("reset").items() >= {"before": "7", "add": "3", "error": "NULL"}.items()


@each_loader
def test_a_path_replaces_the_systems_search(sample, tmp_path):
    path = sample.spell(tmp_path / "é" / sample.library.name)
    seen = sample.run_with("set-path", path, installed=True)
    assert (seen["add"], seen["available"]) == ("7", "0")
    assert seen["error"].startswith(NOT_FOUND)
    assert path in seen["error"]


@each_loader
def test_a_damaged_file_is_told_from_an_absent_one(sample, tmp_path):
    (tmp_path / sample.library.name).write_bytes(b"not a library" * 100)
    by_path = sample.run_with("set-path", sample.spell(tmp_path / sample.library.name))
    by_search = sample.run("report", library_path=[tmp_path])
    for seen in (by_path, by_search):
        assert seen["error"].startswith(WOULD_NOT_LOAD)
        assert sample.library.name in seen["error"]


@each_loader
def test_a_missing_dependency_is_told_from_an_absent_library(sample):
    library, needed = sample.dependent
    by_path = sample.run_with("set-path", sample.spell(library))
    by_search = sample.run("report", library_path=[library.parent])
    for seen in (by_path, by_search):
        assert seen["error"].startswith(WOULD_NOT_LOAD)
        assert library.name in seen["error"]
        assert needed.name in seen["error"] or "a DLL that it needs is missing" in seen["error"]


def test_a_library_of_another_architecture_is_not_called_absent(build):
    seen = build("linux-x64").run_with("set-path", str(build("linux-aarch64").library))
    assert seen["error"].startswith(WOULD_NOT_LOAD)
    assert "another architecture" in seen["error"]


@pytest.mark.parametrize("sample", ["linux-x64", "win-x64"], indirect=True)
def test_preloads_are_opened_from_the_librarys_folder(sample, tmp_path):
    library = sample.copy_to(tmp_path / "[x]")
    source = '#include "portable.h"\nstatic void say(void) { puts("preloaded=1"); }\nON_LOAD(say)'
    build_library(sample.platform, library.parent, "also_needed", source)
    assert sample.run_with("set-path", sample.spell(library))["preloaded"] == "1"


@pytest.mark.parametrize("sample", ["linux-x64", "win-x64"], indirect=True)
def test_candidates_are_tried_in_order_with_their_dependencies(sample, tmp_path):
    library, needed = map(sample.spell, sample.dependent)
    absent, other = sample.spell(tmp_path / "absent.x"), sample.spell(sample.library)
    listed = f"{absent}\0\0{absent}\0{other}\0\0{needed}\0{library}\0\0{other}\0\0\0"
    expected = {"set": "0", "add": "13", "error": "NULL", "available": "1", "path": library}
    assert sample.run_with("candidates", listed) == expected


@each_loader
def test_failed_candidates_are_all_named_with_the_note(sample, tmp_path):
    first, second = (sample.spell(tmp_path / name) for name in ("first.x", "second.x"))
    error = sample.run_with("candidates", f"{first}\0\0{second}\0\0\0")["error"]
    assert error.startswith(NOT_FOUND)
    assert error.index(first) < error.index(second) < error.index("; a note")
    assert sample.run_with("candidates", "\0", installed=True)["error"] == f"{NOT_FOUND}; a note"


@everywhere
def test_a_constructor_calls_its_own_export_and_another_stub(sample):
    assert sample.run("constructor") == {"own_export": "23", "nested": "11", "loads": "1"}


@everywhere
def test_a_library_does_not_export_the_stubs_that_it_links(sample, tmp_path):
    source = "int add(int, int); int own(void) { return add(1, 2); }"
    user = build_program(
        sample.platform, tmp_path / "user", source, stubs=sample.stubs, shared=True
    )
    for binary in (user, sample.program):
        exported = {export.name for export in read_binary(binary).exports}
        assert not exported & {symbol.name for symbol in sample.description.symbols}
        assert not [name for name in exported if "_stub_" in name]
    assert "own" in {export.name for export in read_binary(user).exports}


@pytest.mark.parametrize("sample", ["linux-x64", "linux-ppc64le", "win-x64"], indirect=True)
def test_exported_stubs_serve_other_modules_and_the_library_itself(sample, tmp_path):
    stubs = stubgen.generate(sample.description, sample.platform, tmp_path, export=True)
    source = "int add(int, int); void *keep = add;"
    shim = build_library(sample.platform, tmp_path, "shim", source, stubs.archive)
    flags = [f"-I{tmp_path}", f"-L{tmp_path}", "-lshim"]
    source = '#include "sample.h"\nint main() { printf("%d", sum_on_load()); }'
    program = compile_c(sample.platform, tmp_path / "main", source, flags=[f"-I{PROGRAMS}", *flags])
    search = [shim.parent, sample.library.parent]
    assert run_program(sample.platform, program, library_path=search).stdout == "23"
    assert {"add", "sample_stub_error"} <= {export.name for export in read_binary(shim).exports}


def test_stubs_that_find_themselves_fail_and_do_not_loop(build, tmp_path):
    sample = build("linux-x64")
    stubs = stubs_of(sample.library, "linux-x64", tmp_path, export=True, on_missing=7)
    source = "int add(int, int); void *keep = add;"
    shim = build_library("linux-x64", tmp_path, "sample", source, stubs.archive)
    assert sample.run_with("set-path", str(shim))["add"] == "7"


@everywhere
def test_threads_that_race_the_constructor_all_wait_for_one_load(sample):
    assert sample.run("threads") == {"own": "1", "ready": "64", "loads": "1", "nested": "0"}


@everywhere
def test_a_constructors_call_does_not_let_other_threads_in_early(sample):
    expected = {"own": "1", "ready": "64", "loads": "1", "nested": "10"}
    assert sample.run("threads-after-nested-call") == expected


@each_loader
def test_a_call_under_the_loaders_lock_does_not_deadlock_with_a_load(sample, tmp_path):
    other = build_library(sample.platform, tmp_path, "other", PROGRAMS / "unwind_library.c")
    assert sample.run("loader-lock", other) == {"opened": "1", "nested": "11", "ready": "1"}


@everywhere
def test_data_has_an_accessor_and_no_trampoline(sample):
    assert sample.run("data") == {"answer": "42", "has": "1"}
    assert sample.run("data", installed=False) == {"answer": "-1", "has": "0"}
    assert not [f for f in sample.stubs.sources if b'stub "answer"' in f.read_bytes()]
    assert not [f for f in sample.stubs.sources if b'stub "counter"' in f.read_bytes()]


@pytest.mark.parametrize("sample", LINUX, indirect=True)
def test_a_thread_local_variable_is_each_threads_own(sample):
    assert sample.run("thread-local") == {"own": "5", "other": "77"}


@on_windows
def test_data_is_read_through_the_plain_import_library(sample, tmp_path):
    definition, library = sample.stubs.import_files
    assert '    "answer" DATA\n' in definition.read_text()
    source = "__declspec(dllimport) extern int answer; int main(void) { return answer; }"
    program = compile_c("win-x64", tmp_path / "main", source, library)
    done = run_program("win-x64", program, library_path=[sample.library.parent], check=False)
    assert done.returncode == 42


@on_windows
@pytest.mark.parametrize("search", [None, ".", r"..\here", "Z:"])
def test_the_working_directory_is_never_searched(sample, tmp_path, search):
    here = sample.copy_to(tmp_path / "here").parent
    seen = sample.run("report", installed=False, cwd=here, env={"WINEPATH": search})
    assert seen["error"].startswith(NOT_FOUND)


@on_windows
def test_the_working_directory_is_not_searched_for_dependencies(sample):
    library, needed = sample.dependent
    seen = sample.run_with("set-path", sample.spell(library), cwd=needed.parent)
    assert seen["error"].startswith(WOULD_NOT_LOAD)


@on_windows
def test_quoted_and_non_ascii_folders_on_path(sample, tmp_path):
    library = sample.copy_to(tmp_path / "a;디버그")
    search = f';C:\\none;;"{sample.spell(library.parent)}\\"'
    seen = sample.run("report", installed=False, env={"WINEPATH": search})
    assert seen["path"] == sample.spell(library)


@on_windows
def test_relative_and_long_paths_with_forward_slashes(sample, tmp_path):
    for folder in ("short", "/".join(["long" * 20] * 4)):
        sample.copy_to(tmp_path / folder)
        assert sample.run_with("set-path", f"{folder}/sample.dll", cwd=tmp_path)["add"] == "3"
