"""Every parser that this project wrote, behind one signature, with samples to start from.

A parser takes any bytes and a folder of its own. It may return, or raise one of `OUR_ERRORS`.
"""

import contextlib
import functools
import importlib
import io
import json
import struct
import subprocess
import sys
import types
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import stubgen
from buildtool.audit import inspect_wheel
from buildtool.base import files, platforms, process
from buildtool.base.errors import BuildtoolError
from buildtool.base.tables import read_toml
from buildtool.binary.archive import is_archive
from buildtool.binary.objects import archive_objects, offered_symbols
from buildtool.binary.read import read_binary
from buildtool.compile.bindings import llvm_text
from buildtool.compile.cuda import gpu_codes, nvcc_options, translation
from buildtool.compile.enzyme import bridge
from buildtool.inputs import lock_file, prefix, unpack, wheel_prefix
from buildtool.loader.explain.causes import find_cause
from buildtool.loader.explain.headers import read_headers
from buildtool.loader.explain.headers.model import BadFileError
from buildtool.loader.host import Host
from buildtool.pack.description import read_description
from buildtool.pack.package import gpu_code
from buildtool.publish.releases import read_releases
from buildtool.publish.static import StaticIndex
from buildtool.recipe.load import load_recipe
from buildtool.scaffold import scaffold
from buildtool.toolchain import flags
from buildtool.toolchain.zig import install
from stubgen import checks
from support.cli import REPOSITORY
from support.index_server import tarball
from support.targets import compile_c

OUR_ERRORS = (BuildtoolError, BadFileError)

_FORMATS = {"elf": "linux-x64", "pe": "win-x64", "macho": "macos-arm64"}
_C_SOURCE = """
    int puts(const char *), answer = 4, a_name_longer_than_eight;
    __attribute__((weak)) int spare(void) { return 0; }
    int top(void) { return puts(""); }
"""
_DEFINITION = b"""LIBRARY "a b"
EXPORTS ; comment
  plain
  alias = inner @3 NONAME
  "quoted" @ 4 PRIVATE
  ?f@@YAXXZ
  answer DATA
  other == elsewhere
"""
_IR = b"""target triple = "x86_64"
@text = constant [3 x i8] c"a;b"
declare void @__assert_rtn(ptr nofree captures(none)) #0
define dso_local float @f(ptr dead_on_return(8) %p) #0 comdat {
  %v = fadd fast float 1.5e+00, f0x3F800000, !dbg !4 ; comment
  store x86_fp80 -inf, half +nan(0x5), fp128 2.0, double -qnan
}
define void @entry() {
}
attributes #0 = { nofree uwtable(sync) "target-cpu"="x86-64" }
"""
_BUILD_FILES = {
    "CMakeLists.txt": b'project(a VERSION 1.0)\nset(N b)\nadd_library(${N} STATIC "a.c")\n'
    b"set_target_properties(b PROPERTIES OUTPUT_NAME c)\noption(A a OFF)\nif(NOT A)\n"
    b"find_package(ZLIB REQUIRED)\nelse()\nendif()\ninstall(FILES a DESTINATION share/a)",
    "PKG-INFO": b"Name: a\nVersion: 1.0\nLicense: MIT\nAuthor-email: A <a@b.org>\n"
    b"Requires-Dist: b; extra == 'c'\nRequires-Python: >=3.6\nProject-URL: a, b\n",
    "meson.build": b"project('a', 'c', version: '1.0')\nlibrary(meson.project_name(), 'a.c')",
    "MODULE.bazel": b'module(name = "a", version = "1")\ncc_binary(name = "b", linkshared = 1)',
    "configure.ac": b"AC_INIT([a], [1.0])\nPKG_CHECK_MODULES([A], [zlib >= 1])",
    "Makefile": b"N = a\nall:\nlib: a.o\n\tcc -shared -o lib$(N).so libb.a\nmingw:",
    "pyproject.toml": b'project = { name = "a", urls = { a = "b" }, dynamic = ["version"] }',
    "a.c": b"#include <cublas_v2.h>\n#include <cuda.h>\nint main(void) {}",
}
_WHEEL = "a-1.0-py3-none-manylinux_2_17_x86_64.whl"


@dataclass(frozen=True)
class Parser:
    read: Callable[[bytes, Path], object]
    samples: Callable[[Path], list[bytes]]
    """Given a folder to build in."""


def _saved(data, path):
    path.write_bytes(data)
    return path


def _emptied(folder):
    files.remove_tree(folder / "inner")
    (folder / "inner").mkdir()
    return folder / "inner"


def _chosen(data, choices):
    """Lets the first byte pick among parsers that share their code."""
    return list(choices)[sum(data[:1]) % len(choices)], data[1:]


def _numbered(groups):
    return [bytes([index]) + sample for index, group in enumerate(groups) for sample in group]


def _in_repository(pattern):
    return [path.read_bytes() for path in sorted(REPOSITORY.glob(pattern))]


def _settings(data, folder):
    name, text = _chosen(data, ("recipe.toml", "recipe.lock", "platform.toml"))
    path = _saved(text, _emptied(folder) / name)
    readers = {"recipe.toml": load_recipe, "recipe.lock": lock_file.read_lock}
    return (
        readers[name](path) if name in readers else platforms.parse_platform(read_toml(path), path)
    )


def _settings_samples(_):
    recipes = [each.replace(b"readme", b"#") for each in _in_repository("recipes/*/recipe.toml")]
    locks, known = _in_repository("recipes/*/recipe.lock"), _in_repository("platforms/*-x64.toml")
    return _numbered([recipes, locks, known])


def _symbols(name):
    def read(data, folder):
        library = stubgen.read_library(_saved(data, folder / name), "win-x64")
        checks.check_library(library, platforms.get("win-x64"))

    return read


def _import_libraries(folder):
    arguments = ["dlltool", "-m", "i386:x86-64", "-d", _saved(_DEFINITION, folder / "a.def")]
    install.run([*arguments, "-l", "a.lib"], what="making an import library", cwd=folder)
    compile_c("win-x64", folder / "a.obj", "int f(void) { return 0; } int d = 1;", flags=["-c"])
    gnu_ld = ["ld", "-m", "i386pep", "-shared", "a.obj", "--out-implib", "gnu.lib", "-o", "a.dll"]
    process.run(gnu_ld, what="making GNU's kind of import library", cwd=folder)
    return [(folder / name).read_bytes() for name in ("a.lib", "gnu.lib")]


def _libraries(platform):
    def build(folder):
        return [compile_c(platform, folder / platform, _C_SOURCE, shared=True).read_bytes()]

    return build


def _headers(data, folder):
    path = str(_saved(data, folder / "library"))
    headers = read_headers(path, "x86_64")
    cause = find_cause(path, Host(headers.system, headers.arch, headers.bits, "", ""))
    assert cause is None or cause.why


def _objects(data, folder):
    path = _saved(_chosen(data, _FORMATS)[1], folder / "input.o")
    offered_symbols(path)
    if is_archive(path):
        archive_objects(path)


def _object_samples(folder):
    groups = []
    for platform in _FORMATS.values():
        compile_c(platform, folder / "a.o", _C_SOURCE, flags=["-c"])
        (folder / "a.a").unlink(missing_ok=True)
        install.run(["ar", "rc", "a.a", "a.o"], what="making an archive", cwd=folder)
        groups.append([(folder / name).read_bytes() for name in ("a.o", "a.a")])
    return _numbered(groups)


def _llvm_ir(data, _):
    text = data.decode(errors="replace")
    bridge.from_enzyme(bridge.to_enzyme(text, vectorize=False), original=text)


def _command_line(data, folder):
    flags.words_of(flags.parse([f"@{_saved(data, folder / 'words')}"]))


def _build_file(data, folder):
    name, text = _chosen(data, _BUILD_FILES)
    project = _emptied(folder)
    for each in {name, "BUILD"}:
        _saved(text, project / each)
    if name in ("PKG-INFO", "pyproject.toml"):
        _saved(b"", project / "m.pyx")
    scaffold(project)
    try:
        load_recipe(project / "recipe.toml")
    except BuildtoolError as error:
        raise AssertionError(f"init wrote a recipe that does not load: {error}") from None


def _wheel(data, folder):
    wheel = _saved(data, _emptied(folder) / _WHEEL)
    for read in (read_description, inspect_wheel):
        with contextlib.suppress(BuildtoolError):
            read(wheel)
    read_releases(wheel.parent)


def _archive(name):
    return lambda data, folder: unpack.unpack(_saved(data, folder / name), name, _emptied(folder))


def _static_index(data, folder):
    for path in (folder / "index.json", _emptied(folder) / "index.json"):
        _saved(data, path)
    index = StaticIndex(folder, 0)
    index.check([], dry_run=True)
    index.hashes("inner", index.file_names("inner"))


_CONTAINERS = (_wheel, _archive("a.zip"), _archive("a.tar"), _static_index)


def _container(data, folder):
    read, content = _chosen(data, _CONTAINERS)
    read(content, folder)


def _container_samples(_):
    description = {"format": 1, "import-name": "a", "promised": {}, "has-fallback": False}
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {
            "a/liba.so": "INPUT(b)",
            "a-1.0.dist-info/WHEEL": "Tag: py3-none-manylinux_2_17_x86_64",
            "a-1.0.dist-info/METADATA": "Name: a\nVersion: 1.0",
            "a-1.0.dist-info/buildtool.json": json.dumps(description),
        }.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    record = {
        "meta": {"_buildtool-format": 1},
        "projects": [{"name": "a"}],
        "versions": ["1.0"],
        "files": [{"filename": _WHEEL, "url": _WHEEL, "hashes": {"sha256": "0"}}],
    }
    zipped = [wheel.getvalue()]
    return _numbered([zipped, zipped, [tarball({"a/b": "c"})], [json.dumps(record).encode()]])


def _signature(data, folder):
    done = subprocess.run([folder / "signature"], input=data, stdout=subprocess.PIPE, check=True)
    if done.stdout != b"read\n":
        raise BuildtoolError("the C code returned an error")


def _signature_samples(folder):
    recipe = REPOSITORY / "recipes" / "xla-extra"
    sources = [recipe / "src" / f"{name}.c" for name in ("error", "shape", "signature")]
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-osignature"]
    includes = [f"-I{recipe / name}" for name in ("include", "src")]
    harness = REPOSITORY / "tests" / "fuzz" / "signature.c"
    process.run(["gcc", *flags, *includes, harness, *sources], what="compiling", cwd=folder)

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    matrix = b"\x10\x0b" + field(3, b"\2\3") + field(5, field(1, b"\1\0")) + field(6, b"\0\0")
    module = field(4, 2 * field(1, matrix) + field(2, b"\x10\x0d" + 2 * field(4, matrix)))
    call = field(3, matrix) + b"\xe2\1\x09xla_extra" + b"\x98\2\1" + b"\xa2\2\1\1"
    module += field(3, field(2, call))
    return [module, field(1, module)]


@functools.cache
def _saved_executables():
    """Imports xla-extra's module without its package, which needs a built library."""
    package = sys.modules["xla_extra_source"] = types.ModuleType("xla_extra_source")
    package.__path__ = [str(REPOSITORY / "recipes" / "xla-extra" / "python" / "xla_extra")]
    module = importlib.import_module("xla_extra_source._saved")
    return module, module.Origin("cpu", "linux", "cpu", "XLA", ["sse"])


def _executable(data, folder):
    """Puts the right checksum in, so that damage reaches the code behind that check."""
    module, origin = _saved_executables()
    title, _, body = data.partition(b"\n")
    try:
        module.read(_saved(b"\n".join([title, module._digest(body), body]), folder / "a"), origin)
    except module.XlaError as error:
        raise BuildtoolError(str(error)) from None


def _executable_samples(folder):
    module, origin = _saved_executables()
    specs = (module.Spec((2, 3), module.dtype_named("float32")),)
    module.write(folder / "a", origin, module.Saved(b"code", specs, specs))
    title, _, body = (folder / "a").read_bytes().split(b"\n", 2)
    return [title + b"\n" + body]


def _nvcc_command(data, folder):
    try:
        options = nvcc_options.parse(data.decode("latin-1").split(), str(folder))
        translation.translate(options)
        gpu_codes.requested(options, lambda: [75, 80])
    except nvcc_options.NvccError as error:
        raise BuildtoolError(str(error)) from None


def _fat_binary_samples(_):
    entry = struct.pack("<H2xIQ8xHHI8xQ", 1, 48, 8, 7, 8, 80, 0x108000) + bytes(8)
    return [b"__nv_rel" + struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 2 * len(entry)) + 2 * entry]


def _debug_information(data, _):
    module = llvm_text.Module(data.decode(errors="replace"))
    for meaning in ("c_uint8", "c_float", "c_char_p"):
        for name in ("a", "b"):
            module.value_of(name, meaning)
            module.items((module.base(module.type_of(name)) or {}).get("elements"))


_WITH_DEBUG_INFORMATION = b"""@a = dso_local constant ptr @.str, align 8, !dbg !0
@.str = private constant [4 x i8] c"a\\0A\\\\\\00", align 1
@b = constant float f0x3F800000, !dbg !0
!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "a", type: !2)
!2 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !2, elements: !3)
!3 = !{!2, null}
"""

PARSERS = {
    "debug-information": Parser(_debug_information, lambda _: [_WITH_DEBUG_INFORMATION]),
    "nvcc-command": Parser(
        _nvcc_command,
        lambda _: [
            b'-gencode arch=compute_80,code=[sm_80] -arch=all -Xcompiler "a,b" -DA=1 -ftz=1'
        ],
    ),
    "pkg-config-file": Parser(
        lambda data, folder: prefix.compile_flags(_saved(data, folder / "a.pc")),
        lambda _: [b"prefix=${pcfiledir}/..\ninc=${prefix}/include\nCflags: -I${inc} -DA=$$1\n"],
    ),
    "wheel-manifest": Parser(
        lambda data, folder: wheel_prefix.read_manifest(
            _saved(data, folder / "_manifest.py").parent
        ),
        lambda _: [b'MANIFEST: "Manifest" = {"format": 1, "builds": [{"files": {}}]}\n'],
    ),
    "fat-binary": Parser(lambda data, _: gpu_code.image_sets(data), _fat_binary_samples),
    "settings": Parser(_settings, _settings_samples),
    "symbol-list": Parser(
        _symbols("a.symbols"), lambda _: [b"# a\nf\ng@V_1.2 -1\n'h', \ni data\nj describe=0x3\n"]
    ),
    "module-definition": Parser(_symbols("a.def"), lambda _: [_DEFINITION + b"SECTIONS\n.a READ"]),
    "import-library": Parser(_symbols("a.lib"), _import_libraries),
    **{
        f"{reader}-{name}": Parser(read, _libraries(platform))
        for reader, read in {
            "audit": lambda data, folder: read_binary(_saved(data, folder / "library")),
            "loader": _headers,
        }.items()
        for name, platform in _FORMATS.items()
    },
    "object-file": Parser(_objects, _object_samples),
    "llvm-ir": Parser(_llvm_ir, lambda _: [_IR]),
    "command-line": Parser(
        _command_line,
        lambda _: [b'a.o: "b c" d\\ e \\\n -Wl,-z,now,--soname=x -Xlinker -h -I y -o z\n'],
    ),
    "build-file": Parser(_build_file, lambda _: _numbered([b] for b in _BUILD_FILES.values())),
    "container": Parser(_container, _container_samples),
    "hlo-signature": Parser(_signature, _signature_samples),
    "saved-executable": Parser(_executable, _executable_samples),
}
