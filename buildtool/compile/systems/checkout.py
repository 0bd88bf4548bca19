"""Handles a project that is a git checkout, although the mirror that it is built in is not."""

import functools
import os
import shutil
from collections.abc import Callable, Container
from pathlib import Path

from buildtool.base import git, process, progress, tracing
from buildtool.base.cache_location import is_cached
from buildtool.base.reads import Read


def leftovers(root: Path) -> Callable[[str], bool]:
    """Returns a function that says whether git ignores a path, given relative to `root`.

    An ignored file is taken to be left over from the user's own builds.
    """

    @functools.cache
    def ignored() -> tuple[str, ...]:
        if not _is_in_checkout(root) or not shutil.which("git"):
            return ()
        asking = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"]
        with tracing.tracing(None):
            said = process.run(
                [*asking, "--directory"],
                what="asking git",
                cwd=root,
                env=git.ENVIRONMENT,
                check=False,
                is_logged=False,
            )
        return tuple(f"{name.rstrip('/')}/" for name in said.stdout.split("\0") if name)

    return lambda name: f"{name.replace(os.sep, '/')}/".startswith(ignored())


def warn_if_git_was_asked(found: Container[Read], mirror: Path, root: Path) -> None:
    """Warns if the build looked for `.git` in the mirror, and the original is in a checkout."""
    if ("absent", str(mirror / ".git")) in found and _is_in_checkout(root):
        progress.warn(
            "the project looked for its git repository, but it is built in a copy that has none, as"
            " it would be from an sdist. If it needs a version or a commit, pass that in"
            " build.options."
        )


def _is_in_checkout(root: Path) -> bool:
    return not is_cached(root) and any((each / ".git").exists() for each in (root, *root.parents))
