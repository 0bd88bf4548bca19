"""Turns the value of `--to` into an index."""

import configparser
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import twine.exceptions
import twine.utils

from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.publish.model import Index
from buildtool.publish.server import ServerIndex
from buildtool.publish.static import StaticIndex


def open_index(target: str, index_url: str | None = None, size_limit: int | None = None) -> Index:
    """Returns the index for a folder, an upload URL, or a name in `.pypirc`.

    `size_limit` is in bytes. `None` means the default, and 0 means no limit.
    """
    folder = _folder(target)
    if folder is None:
        return ServerIndex(target, index_url, size_limit)
    if index_url:
        raise UsageError("--index-url is for servers, and --to is a folder", hint="remove it.")
    return StaticIndex(folder, size_limit or 0)


def _folder(target: str) -> Path | None:
    """Returns the folder that `target` names, or `None` for a server. Raises if it is ambiguous."""
    if target.lower().startswith("file:"):
        return Path(url2pathname(urlsplit(target).path))
    if "://" in target:
        return None
    first = re.split(r"[/\\]", target)[0]
    if re.search(r"@|\w\.\w|\w:\d", first) and not Path(first).exists():
        raise UsageError(
            "--to looks like an address with no scheme",
            hint="start it with https://, or with ./ if it is a new folder.",
        )
    if re.search(r"[/\\]|^[.~]", target):
        return files.expand_home(target)
    # A mistyped name must not become a folder, and be reported as a release.
    names, is_folder = _configured_names(), bool(target) and Path(target).is_dir()
    if is_folder and target in names:
        raise UsageError(
            f"'{target}' is both an index and a folder here",
            hint=f"write ./{target} for the folder, or rename the folder.",
        )
    if not is_folder and target not in names:
        raise UsageError(
            f"'{target}' is neither a folder nor an index in ~/.pypirc",
            hint=f"write ./{target} for a new folder, or use one of: {', '.join(names)}.",
        )
    return Path(target) if is_folder else None


def _configured_names() -> list[str]:
    try:
        return sorted(twine.utils.get_config(twine.utils.DEFAULT_CONFIG_FILE))
    except (configparser.Error, twine.exceptions.TwineException, OSError):
        # The parser's own message quotes the line, which may hold a password.
        raise UsageError(
            "~/.pypirc cannot be read",
            hint="check its syntax, and save it as UTF-8 with no byte order mark.",
        ) from None
