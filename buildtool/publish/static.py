"""Publishes to a folder that any file server turns into an index (PEP 503, 658, 691, 700, 714).

Each page is written twice, as `index.html` and `index.json`. The JSON is the record. It is written
last, so after a crash the file counts as absent and the next run writes everything again.
"""

import hashlib
import html
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import filelock
from packaging.metadata import parse_email
from packaging.version import Version

from buildtool.base import cache, files, progress, tables
from buildtool.base.errors import TransferError, UsageError
from buildtool.base.text import read_text
from buildtool.publish.model import Distribution, conflict

FORMAT = 1

_API_VERSION = "1.1"
_FORMAT_KEY = "_buildtool-format"  # The specification leaves names with an underscore to us.
_LOCK_FILE = ".buildtool.lock"
_TEMPLATE = Path(__file__).with_name("page.html")


class StaticIndex:
    """An `Index` that is a folder."""

    def __init__(self, folder: Path, size_limit: int) -> None:
        self._folder = folder.resolve()
        self.name = str(folder)
        self.url = self._folder.as_uri()
        self.size_limit = size_limit
        self.is_pypi = False

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Holds a lock file in the folder, since two users or CI jobs share nothing else."""
        lock = filelock.FileLock(self._folder / _LOCK_FILE, mode=0o666)
        with self._writing(_LOCK_FILE):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=1)
            except filelock.Timeout:
                with progress.task(f"waiting for another publish to {self.name}"):
                    lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def check(self, files: Sequence[Distribution], *, dry_run: bool) -> None:
        _read_record(self._folder)

    def file_names(self, project: str) -> list[str]:
        return [entry["filename"] for entry in _read_record(self._folder / project)["files"]]

    def hashes(self, project: str, names: Sequence[str]) -> dict[str, str]:
        folder = self._folder / project
        return {
            entry["filename"]: entry["hashes"]["sha256"]
            for entry in _read_record(folder)["files"]
            if entry["filename"] in names
        }

    def fetch(self, project: str, name: str, folder: Path) -> Path | None:
        stored = self._folder / project / name
        return stored if stored.is_file() else None

    def add(self, file: Distribution) -> None:
        """Stores and lists a file. The caller must hold `exclusive`, as this rewrites the pages."""
        with self._writing(file.path.name):
            self._store(file)
            self._list_project(file.project)
            self._list_file(file)

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TransferError(
                f"cannot write {name} to {self.name}: {error.strerror}",
                hint="check the folder's permissions and free space.",
            ) from None

    def _store(self, file: Distribution) -> None:
        stored = self._folder / file.project / file.path.name
        if not stored.exists():
            files.copy_file(file.path, stored)
        if (sha256 := cache.file_digest(stored)) != file.sha256:
            raise conflict(file, self.name, sha256)
        if file.platform_tags:
            files.write_file(stored.with_name(f"{stored.name}.metadata"), file.metadata)

    def _list_project(self, project: str) -> None:
        names = sorted({project, *(e["name"] for e in _read_record(self._folder)["projects"])})
        links = (_link(name, {"href": f"{quote(name)}/"}) for name in names)
        _write_pages(self._folder, "Projects", links, projects=[{"name": n} for n in names])

    def _list_file(self, file: Distribution) -> None:
        folder = self._folder / file.project
        record = _read_record(folder)
        by_name = {entry["filename"]: entry for entry in (_entry(file), *record["files"])}
        entries = [by_name[name] for name in sorted(by_name)]
        _write_pages(
            folder,
            f"Files of {file.project}",
            map(_file_link, entries),
            name=file.project,
            versions=sorted({*record["versions"], str(file.version)}, key=Version),
            files=entries,
        )


def _entry(file: Distribution) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "filename": file.path.name,
        "url": quote(file.path.name),
        "hashes": {"sha256": file.sha256},
        "size": file.size,
        "upload-time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    if requires_python := parse_email(file.metadata)[0].get("requires_python"):
        entry["requires-python"] = requires_python
    if file.platform_tags:
        entry["core-metadata"] = {"sha256": hashlib.sha256(file.metadata).hexdigest()}
    return entry


def _file_link(entry: dict[str, Any]) -> str:
    attributes = {"href": f"{entry['url']}#sha256={entry['hashes']['sha256']}"}
    if "requires-python" in entry:
        attributes["data-requires-python"] = entry["requires-python"]
    if "core-metadata" in entry:
        digest = f"sha256={entry['core-metadata']['sha256']}"
        attributes |= {"data-core-metadata": digest, "data-dist-info-metadata": digest}
    return _link(entry["filename"], attributes)


def _link(text: str, attributes: dict[str, str]) -> str:
    written = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<a {written}>{html.escape(text)}</a><br>"


def _write_pages(folder: Path, title: str, links: Iterable[str], **record: object) -> None:
    page = Template(read_text(_TEMPLATE)).substitute(
        api_version=_API_VERSION, title=html.escape(title), links="\n".join(links)
    )
    files.write_file(folder / "index.html", page)
    meta = {"api-version": _API_VERSION, _FORMAT_KEY: FORMAT}
    files.write_file(folder / "index.json", json.dumps({"meta": meta, **record}, indent=1) + "\n")


def _read_record(folder: Path) -> dict[str, Any]:
    """Returns a folder's `index.json`, or an empty record. Refuses pages that are not ours."""
    page, path = folder / "index.html", folder / "index.json"
    record: dict[str, Any] = {"projects": [], "versions": [], "files": []}
    if not path.exists():
        if page.exists() and '"generator" content="buildtool"' not in read_text(page):
            raise UsageError(
                f"{page} was not written by buildtool, and would be replaced",
                hint=f"publish to a folder of its own, such as {folder / 'simple'}.",
            )
        return record
    try:
        record |= json.loads(read_text(path))
        tables.check_format(record["meta"][_FORMAT_KEY], FORMAT, tables.Place(str(path)))
        # Whatever cannot be written out again fails here, before anything has changed.
        for entry in record["files"]:
            _file_link(entry)
        for entry in record["projects"]:
            _link(entry["name"], {})
        sorted(record["versions"], key=Version)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise UsageError(
            f"{path} is damaged, or was not written by buildtool",
            hint="restore it, or publish to another folder.",
        ) from None
    return record
