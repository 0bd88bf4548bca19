"""Imports an extension module in place of the Python placeholder that has its name."""

import os
import sys

# `importlib.machinery` has the same two classes, and takes as long to import as all the rest.
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import ExtensionFileLoader

from . import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from . import Package


def import_in_place(package: "Package", name: str, placeholder: str) -> None:
    """Runs the manifest's module `name`, and puts it into `sys.modules` as `placeholder`."""
    with package.delay_forks:
        spec = ModuleSpec(placeholder, None, origin=prepare(package, name))
        spec.loader = loader = ExtensionFileLoader(placeholder, str(spec.origin))
        spec.has_location = True
        module = _create(package, loader, spec)
    traits = {"__spec__": spec, "__loader__": loader, "__package__": spec.parent}
    vars(module).update(traits, __file__=spec.origin)
    # This flag makes another thread that imports the module wait until it is initialised.
    vars(spec)["_initializing"] = True
    sys.modules[placeholder] = module
    try:
        loader.exec_module(module)
    finally:
        vars(spec)["_initializing"] = False


def prepare(package: "Package", name: str) -> str:
    """Checks the module's ABI, opens what it needs first, and returns the path of its file."""
    build = package.build()
    if name not in build["extensions"]:
        from .explain import unsupported

        raise unsupported.not_on_this_platform(package, f"the module {name}")
    if not (abi := package.manifest["python"]) or not host.runs_abi(abi):
        from .explain import unsupported_python

        raise unsupported_python.wrong_wheel(package)
    file = build["extensions"][name]
    files = {each: build["files"][each] for each in (file, *build["files"][file]["needs"])}
    # ctypes is slow to import, so the file is opened as a library only if that is necessary.
    if (
        package.manifest["wheels"]
        or package.manifest["cuda"]
        or (sys.platform == "win32" and len(build["files"]) > len(build["extensions"]))
        or any(_size(package.path(each)) != files[each]["size"] for each in files)
    ):
        from . import opening

        package.opened.append(opening.open_file(package, file))
    return package.path(file)


def _size(path: str) -> "int | None":
    try:
        return os.stat(path).st_size
    except OSError:
        return None


def _create(package: "Package", loader: ExtensionFileLoader, spec: ModuleSpec) -> "ModuleType":
    try:
        return loader.create_module(spec)
    except ImportError as error:
        # The error may come from an import that the module's own code attempted.
        if error.path != spec.origin:
            raise
        from .explain import failures

        raise failures.refused(package, str(spec.origin), error) from None
