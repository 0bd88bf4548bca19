"""Finds where the user's conda or mamba settings say that conda-forge is.

pixi's `[mirrors]` table needs no code here: rattler applies it.
"""

import os
from pathlib import Path
from typing import Any

from buildtool.base.errors import UsageError
from buildtool.base.text import read_text

_CHANNEL = "conda-forge"
_MAX_BYTES = 1 << 20


def conda_forge_location() -> str:
    """Returns the URL of the user's mirror, or the channel's plain name if none is configured."""
    settings: dict[str, Any] = {}
    for file in _configuration_files():
        settings.update(_read(file))
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        settings["channel_alias"] = alias

    mirrors = _strings(_lookup(settings.get("mirrored_channels")))
    listed = [
        url
        for url in _strings(settings.get("channels"))
        if "://" in url and url.rstrip("/").endswith(f"/{_CHANNEL}")
    ]
    bases = _strings(_lookup(settings.get("custom_channels")) or settings.get("channel_alias"))
    found = [*mirrors, *listed, *(f"{base.rstrip('/')}/{_CHANNEL}" for base in bases)]
    return os.path.expandvars(found[0]) if found else _CHANNEL


def _configuration_files() -> list[Path]:
    """Returns the settings files that exist, in conda's order from lowest to highest priority."""
    variables, home = os.environ, os.path.expanduser("~")
    folders = [
        Path(variables.get("PROGRAMDATA", "/etc"), "conda"),
        variables.get("CONDA_ROOT"),
        Path(variables.get("XDG_CONFIG_HOME") or Path(home, ".config"), "conda"),
        Path(home, ".conda"),
        home,
        variables.get("CONDA_PREFIX"),
    ]
    names = (".condarc", "condarc", ".mambarc")
    files = [Path(folder, name) for folder in folders if folder for name in names]
    files += [Path(variables[name]) for name in ("CONDARC", "MAMBARC") if variables.get(name)]
    return [file for file in files if os.path.isfile(file)]


def _read(file: Path) -> dict[str, Any]:
    import yaml

    try:
        settings = yaml.safe_load(read_text(file, limit=_MAX_BYTES))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # YAML's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f"{file}, line {mark.line + 1}" if mark else file
        raise UsageError(f"{place}: not valid YAML", hint="correct conda's settings.") from None
    return settings if isinstance(settings, dict) else {}


def _lookup(by_channel: object) -> object:
    return by_channel.get(_CHANNEL) if isinstance(by_channel, dict) else None


def _strings(value: object) -> list[str]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]
