"""Tests a wheel's libraries from a C program, which needs no Python for the target."""

import shutil
from pathlib import Path

from buildtool.base import cache
from buildtool.base.errors import CompileError, TestError
from buildtool.base.platforms import Platform
from buildtool.inputs.unpack import unpack
from buildtool.inputs.wheel_prefix import read_manifest
from buildtool.pack.description import TEST_PREFIX, Description
from buildtool.recipe.model import import_name
from buildtool.running.runners import Runner
from buildtool.testing.pythons import SCRIPTS
from buildtool.toolchain import choice, oneshot
from buildtool.toolchain.flags import is_cxx, parse

_HINT = "correct the library or its test, and build again."


def check(
    wheel: Path, description: Description, runner: Runner, work: Path, neighbours: Path
) -> str:
    """Runs the recipe's test program against the wheel, or else one that loads every library.

    Returns a description of what was done. `work` is a scratch folder, and `neighbours` holds the
    wheels that this one takes libraries from.
    """
    tree, test, platform = work / "wheel", description.test, runner.platform
    tree.mkdir()
    unpack(wheel, wheel.name, tree)
    others = _unpack_needed(tree, description.import_name, wheel, neighbours)
    program = work / platform.executable_name("test")
    # A wheel has one set of libraries for each CUDA major. Each set is tested in its own process.
    for names in list(zip(*description.libraries.values(), strict=False)) or [()]:
        libraries = [tree / name for name in names]
        if test.program:
            source = next(tree.glob("*.dist-info")) / f"{TEST_PREFIX}{test.program}"
            headers = tree / description.import_name / "include"
            _link(platform, program, ["-I", headers, source, *map(_linkable, libraries)])
        else:
            _link(platform, program, [SCRIPTS / "load_libraries.c"])
        runner.run(
            [program] if test.program else [program, *libraries],
            cwd=work,
            env={"LD_BIND_NOW": "1"},
            library_path=[*(library.parent for library in libraries[:1] if test.program), *others],
            timeout=test.timeout,
            what=f"{f'{test.program} on' if test.program else 'loading'} {wheel.name} {runner.how}",
            hint=_HINT,
        )
    return (
        f"{test.program} passed" if test.program else f"loaded {', '.join(description.libraries)}"
    )


def _unpack_needed(tree: Path, package: str, wheel: Path, neighbours: Path) -> list[Path]:
    """Unpacks into `tree` the wheels that supply libraries to `package`, and those they need.

    Returns their `lib` folders.
    """
    manifest, folders = read_manifest(tree / package), list[Path]()
    for other in manifest.get("wheels", ()) if manifest else ():
        name, release = other["import_name"], f"{import_name(other['name'])}-{other['version']}"
        wanted = f"{release}-*-{wheel.name.rpartition('-')[2]}"
        if (file := min(neighbours.glob(wanted), default=None)) is None:
            raise TestError(
                f"{wheel.name} needs libraries from {wanted}, which is not in {neighbours}",
                hint="put it there; `buildtool build` writes the two together.",
            )
        if not (tree / name).exists():
            with cache.scratch() as folder:
                unpack(file, file.name, folder)
                shutil.move(folder / name, tree)
            folders += (tree / name / "lib", *_unpack_needed(tree, name, wheel, neighbours))
    return folders


def _linkable(library: Path) -> Path:
    import_library = library.with_suffix(".lib")
    return import_library if import_library.exists() else library


def _link(platform: Platform, program: Path, inputs: list[str | Path]) -> None:
    words = ["-O2", *map(str, inputs)]
    try:
        needs_cxx = is_cxx(parse(words), by_default=False)
        oneshot.build(choice.embedded(platform), words, program, is_cxx=needs_cxx)
    except CompileError as error:
        raise TestError(error.message, hint=_HINT) from None
