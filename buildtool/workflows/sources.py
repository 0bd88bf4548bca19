"""Works out where a CI job can get buildtool itself."""

import json
from importlib import metadata
from pathlib import Path

from buildtool.base import tables
from buildtool.recipe.find import PYPROJECT_FILE

BACKEND = "buildtool.backend"
_DISTRIBUTION = "native-buildtool"


def own_source(root: Path) -> str | None:
    """Returns a pip requirement for the running buildtool, from its installer's record (PEP 610).

    That is "." if it was installed from `root`, a pinned commit if it came from a remote
    repository, and otherwise `None`. It is never the bare name, which could be anyone's package on
    an index that lacks buildtool.
    """
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "")
    except (metadata.PackageNotFoundError, ValueError):
        return None
    if origin["url"].rstrip("/") == root.as_uri():
        return "."
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return None


def backend_requirements(root: Path) -> tuple[str, ...] | None:
    """Returns `[build-system] requires` of the project in `root`.

    Returns `None` unless buildtool is that project's backend.
    """
    file = root / PYPROJECT_FILE
    table = tables.read_toml(file).get("build-system") if file.is_file() else None
    if not isinstance(table, dict) or table.get("build-backend") != BACKEND:
        return None
    place = tables.Place(str(file)) / "build-system.requires"
    return tables.parse(tuple[str, ...], table.get("requires", []), place)
