"""Writes the note that a stub adds to the system's reason when it fails.

This is not in `explain`, because a load that succeeds hands each stub its note in advance.
"""

from __future__ import annotations

import os

from .. import process
from . import Search, places


def explain(search: Search, name: str) -> str:
    """Returns the note for a library that is missing, or has a missing or displaced dependency."""
    needs = search.libraries[name]["needs"]
    parts = [_absent(search, each) for each in (name, *needs) if each not in search.found][:1]
    if name in search.found:
        parts += filter(None, (_displaced(search, name, need) for need in needs))
    return "; ".join([*parts, f"`python -m {search.package.module}` tells more"])


def _absent(search: Search, name: str) -> str:
    """Says which files were passed over for a library that was not found, and how to get it."""
    library, package = search.libraries[name], search.package
    file = library["load_names"][0]
    passed_over = [f"{path} {objection}" for path, objection in search.rejected[name].items()]
    if name not in search.toolkit:
        return "; ".join([*passed_over, f"{file} comes with NVIDIA's driver: install that"])
    if os.environ.get(package.cuda_variable):
        problem = f"{package.cuda_variable} leads to no {file} of CUDA {search.major}"
        return "; ".join([*passed_over, f"{problem}: correct it, or unset it"])
    for major, libraries in package.manifest["cuda"].items():
        if major != search.major and name in libraries:
            other = libraries[name]
            known = [places.wheels([other])]
            # A file of the same name in any other place has been rejected already.
            known += search.looked_in[name] if other["load_names"][0] != file else []
            paths = (path for place in known for path in place.files(other))
            path = next((path for path in paths if path not in search.rejected[name]), None)
            passed_over += [f"{path} is part of CUDA {major}"] if path else []
    extra = f"{package.manifest['name']}[cuda{search.major}]"
    problem = f"this build is for CUDA {search.major}, and needs {library['title']} ({file})"
    return "; ".join([*passed_over, f'{problem}: run `python -m pip install "{extra}"`'])


def _displaced(search: Search, name: str, need: str) -> str | None:
    """Describes a dependency that was already loaded from elsewhere, in place of the right one."""
    loaded, dependant = search.loaded.get(need), search.found[name].path
    if loaded is None:
        return None
    file = os.path.basename(loaded)
    folders = [folder for place in search.looked_in[name][-1:] for folder in place.folders]
    copies = [os.path.join(folder, file) for folder in (os.path.dirname(dependant), *folders)]
    own = next(filter(os.path.isfile, copies), None)
    if own and process.is_same_file(own, loaded):
        return None
    lacking = _lacking(dependant, own, loaded) if own else []
    text = f"{loaded} was already loaded, and {dependant} is bound to it"
    text += f" in place of {own}" if own else ""
    if lacking:
        text += f", but it lacks {', '.join(lacking[:3])}"
    return f"{text}: upgrade or remove that copy, or call {search.libraries[name]['title']} first"


def _lacking(dependant: str, own: str, loaded: str) -> list[str]:
    """Returns the needed symbols that `own` has and `loaded` lacks. Windows does not name them."""
    from ..explain.headers import read_headers
    from ..explain.headers.model import BadFileError

    try:
        wanted, good, old = (read_headers(path, "") for path in (dependant, own, loaded))
    except BadFileError:
        return []
    return sorted({each.symbol for each in wanted.imports} & (good.exports - old.exports))
