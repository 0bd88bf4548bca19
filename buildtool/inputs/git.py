"""Pins and fetches inputs from git repositories."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from buildtool.base import cache, files, git, offline, process, progress
from buildtool.base.components import Component
from buildtool.base.errors import TransferError
from buildtool.base.redaction import MASK, without_login
from buildtool.inputs import pip_config
from buildtool.inputs.lock_file import COMMIT, Lock, LockedCommit
from buildtool.inputs.request import FetchedInput, InputRequest

# The user's line-end settings must not change what is built.
_GIT = ("git", "-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "advice.detachedHead=false")
_HINT = "check the input's git and rev, and that git is installed."
_TIMEOUT_SECONDS = 3600


def find_pin(request: InputRequest, lock: Lock) -> LockedCommit | None:
    """Returns the lock's entry for the input's repository and revision, if it has one."""
    # Lock files from the first release hold the URL's query unmasked, so that spelling matches too.
    names = (_name_in_lock(request), without_login(str(request.input.git)))
    return next((r for r in lock.repository if r.git in names and r.rev == request.input.rev), None)


def make_pins(requests: Sequence[InputRequest]) -> Iterable[LockedCommit]:
    """Resolves each distinct repository and revision to a commit, and returns the lock entries."""
    distinct = {(_name_in_lock(each), str(each.input.rev)): each for each in requests}
    return [
        LockedCommit(name, revision, _resolve(_location(request), revision))
        for (name, revision), request in distinct.items()
    ]


def fetch_input(request: InputRequest, lock: Lock) -> FetchedInput:
    """Checks the locked commit out into the cache."""
    locked = find_pin(request, lock)
    assert locked is not None
    folder = _checkout(_location(request), locked.commit)
    return FetchedInput(folder, Component(request.name, locked.commit, "input"))


def _name_in_lock(request: InputRequest) -> str:
    """Returns the repository's URL without credentials, as the lock file records it.

    The query may hold a token, so it is masked. A short digest of it still tells apart URLs that
    differ only there.
    """
    address, _, query = without_login(str(request.input.git)).partition("?")
    return f"{address}?{MASK}{cache.digest(query)[:8]}" if query else address


def _location(request: InputRequest) -> str:
    """Returns the repository's absolute path if it is a local folder, and otherwise its URL."""
    local = request.recipe.folder / str(request.input.git)
    return str(local.resolve()) if os.path.isdir(local) else str(request.input.git)


def _resolve(repository: str, revision: str) -> str:
    """Returns the commit that a tag, a branch or a commit stands for now."""
    if COMMIT.fullmatch(revision):
        return revision
    listing = _git(repository, "ls-remote", "--", repository, revision, f"{revision}^{{}}")
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name in (
        f"refs/tags/{revision}^{{}}",
        f"refs/tags/{revision}",
        f"refs/heads/{revision}",
        revision,
    ):
        if name in commits:
            return commits[name]
    raise TransferError(
        f"{repository} has no tag or branch '{revision}'",
        hint="set rev to a tag, a branch, or a commit's full hash.",
    )


def _checkout(repository: str, commit: str) -> Path:
    """Returns a folder with the commit's files, submodules included, and no .git."""

    def fill(folder: Path) -> None:
        with progress.task(f"fetching {repository}"):
            _git(repository, "init", "--quiet", cwd=folder)
            _git(repository, "remote", "add", "origin", "--", repository, cwd=folder)
            try:
                _git(repository, "fetch", "--depth=1", "origin", commit, cwd=folder)
            except TransferError:
                # Some servers hand out only what a branch or a tag points to.
                _git(repository, "fetch", "--tags", "origin", cwd=folder)
            _git(repository, "checkout", "--quiet", commit, cwd=folder)
            _git(repository, "submodule", "update", "--init", "--recursive", cwd=folder)
        files.remove_tree(folder / ".git")
        for pointer in folder.rglob(".git"):
            pointer.unlink()

    return cache.entry("inputs", f"git-{commit}", fill, ours=False)


def _git(repository: str, *arguments: str, cwd: Path | None = None) -> str:
    """Runs git without prompts, and returns its output."""
    env = {**git.ENVIRONMENT, "GIT_TERMINAL_PROMPT": "0"}
    patience: tuple[str, ...] = ()
    if not (repository.startswith("file:") or os.path.isdir(repository)):
        offline.require_network(repository)
        # By default, git waits for a silent server for ever.
        seconds = math.ceil(pip_config.timeout())
        patience = ("-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={seconds}")
    return process.run(
        [*_GIT, *patience, *arguments],
        what=f"fetching {repository}",
        cwd=cwd,
        env=env,
        error=TransferError,
        hint=_HINT,
        timeout=_TIMEOUT_SECONDS,
    ).stdout
