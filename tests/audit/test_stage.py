"""The audit as part of `buildtool build`."""

import json
import subprocess

import pytest

from buildtool.audit import audit_wheel
from support.audit import library, recipe
from support.cli import build_wheels, buildtool

LIBRARY = '[[library]]\nname = "sample"\nsources = ["sample.c"]\n'


def failed_build(folder, platform="linux-x64"):
    out = folder.parent / "dist"
    result = buildtool("build", folder, "--platform", platform, "--out", out, expect=5)
    assert not [wheel for wheel in out.glob("*.whl") if not wheel.name.endswith("-any.whl")]
    return result.stderr


def test_an_undefined_function_fails_only_its_own_platform(tmp_path):
    source = """
        int only_on_arm(void);
        __attribute__((weak)) int optional(void);
        int f(void) {
        #ifdef __aarch64__
            return only_on_arm();
        #endif
            return optional ? optional() : 0;
        }
    """
    folder, out = recipe(tmp_path / "project", LIBRARY, {"sample.c": source}), tmp_path / "dist"
    chosen = "linux-aarch64,linux-x64,musl-x64"
    result = buildtool("build", folder, "--platform", chosen, "--out", out, "--json", expect=5)
    status = {row["platform"]: row["status"] for row in json.loads(result.stdout)["results"]}
    assert [status[name] for name in chosen.split(",")] == ["failed", "built", "built"]
    assert "uses only_on_arm, which nothing defines on linux-aarch64" in result.stderr
    assert not list(out.glob("*aarch64*"))
    assert len(list(out.glob("*x86_64.whl"))) == 2


def test_an_executable_stack_from_gnu_ld_fails_the_build(tmp_path):
    tables = '[[library]]\nname = "sample"\nsources = ["f.S"]'
    folder = recipe(tmp_path / "project", tables, {"f.S": ".text\n.globl f\nf: ret\n"})
    result = buildtool("build", folder, "--toolchain", "system", "--out", tmp_path, expect=5)
    assert "[executable-stack]" in result.stderr


@pytest.mark.parametrize(("platform", "prefix"), [("linux-x64", ""), ("win-x64", "L")])
def test_a_path_of_the_build_machine_fails_the_build(tmp_path, platform, prefix):
    source = f'const void *data(void) {{ return {prefix}"{tmp_path}/project/data.bin"; }}'
    folder = recipe(tmp_path / "project", LIBRARY, {"sample.c": source})
    assert f"contains the path {folder}/data.bin" in failed_build(folder, platform)


def test_a_similar_path_is_no_leak(tmp_path):
    source = f'const char *data(void) {{ return "{tmp_path}/projects/data.bin"; }}'
    folder = recipe(tmp_path / "project", LIBRARY, {"sample.c": source})
    assert "linux-x64" in build_wheels(folder, tmp_path / "dist", "linux-x64")


def test_the_size_budget_is_kept(tmp_path):
    tables = f"[build]\nsize-budget-mib = 1\n{LIBRARY}"
    folder = recipe(tmp_path / "project", tables, {"sample.c": "char table[2 << 20] = {1};"})
    assert "total 2.0 MiB, over the budget of 1 MiB" in failed_build(folder)


def test_an_export_that_the_recipe_does_not_list_fails_the_build(tmp_path):
    library("linux-x64", tmp_path / "project" / "sample", "int sample_f, stray;")
    tables = '[build]\nsystem = "prebuilt"\n[[library]]\nname = "sample"\nexports = ["sample_*"]'
    assert "exports stray, which" in failed_build(recipe(tmp_path / "project", tables))


def test_pythons_api_is_refused_unless_declared_external(tmp_path):
    source = {"sample.c": "int Py_IsInitialized(void); int f(void) { return Py_IsInitialized(); }"}
    folder = recipe(tmp_path / "project", LIBRARY, source)
    assert "[[extension]]" in failed_build(folder)
    recipe(folder, f'{LIBRARY}[audit]\nexternal = ["Py_*"]')
    wheel = build_wheels(folder, tmp_path / "dist", "linux-x64")["linux-x64"]
    assert audit_wheel(wheel).trusted_symbols == 1


def test_libpython_is_bundled_only_if_it_is_named(tmp_path):
    name, folder = "libpython3.12.so.1.0", tmp_path / "project"
    files = {"python.c": "int inside;", "sample.c": "extern int inside; int *sample = &inside;"}
    recipe(folder, tables := '[build]\nsystem = "prebuilt"\n[[library]]\nname = "sample"\n', files)
    for words in (
        f"python.c -o {name} -Wl,-soname,{name}",
        f"sample.c -o libsample.so {name} -Wl,-rpath,$ORIGIN",
    ):
        subprocess.run(["gcc", "-shared", "-fPIC", *words.split()], cwd=folder, check=True)
    assert "second interpreter" in failed_build(folder)
    recipe(folder, f'{tables}[audit]\nbundle = ["{name}"]')
    assert (
        b"lib/libpython3" in build_wheels(folder, tmp_path, "linux-x64")["linux-x64"].read_bytes()
    )
