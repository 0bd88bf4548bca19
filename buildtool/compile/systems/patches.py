"""Applies a recipe's patches to a copy of the source."""

import codecs
import os
from pathlib import Path

from buildtool.base import cache, files, git, process, reads, text
from buildtool.base.cache_location import is_cached
from buildtool.base.errors import UsageError
from buildtool.compile.systems import mirror
from buildtool.compile.systems.origin import Origin
from buildtool.freshness import states

# Neither a repository around the cache nor the user's settings may change the result.
_PLAIN_GIT = {"GIT_DIR": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def patched(origin: Origin) -> Path:
    """Returns a cached, patched copy of `origin.root`, or the root itself if nothing is patched."""
    if not origin.patches:
        return origin.root
    originals = mirror.listing(origin.root)

    def fill(copy: Path) -> None:
        for name, path in originals.items():
            mirror.copy_source(path, str(copy / name))
        with cache.scratch() as scratch:
            for patch in origin.patches:
                # A patch in UTF-16, or with a byte order mark, is converted to plain UTF-8. Other
                # encodings are left alone, because a patch must match its source byte for byte.
                content = patch.read_bytes()
                if b"\0" in content[:4] or content.startswith(codecs.BOM_UTF8):
                    content = text.read_text(patch).encode()
                files.write_file(scratch / "change.patch", content)
                _apply(patch, scratch / "change.patch", copy / origin.subfolder)

    for patch in origin.patches:
        reads.file(patch)
    content: object = origin.root
    if not is_cached(origin.root):
        reads.note("tree", origin.root, content := states.state(("tree", str(origin.root))))
    changes = [cache.file_digest(patch) for patch in origin.patches]
    return cache.entry("patched", cache.digest(content, origin.subfolder, changes), fill).resolve()


def _apply(original: Path, patch: Path, folder: Path) -> None:
    def attempt(strip: str) -> process.Finished:
        return process.run(
            ["git", "apply", strip, "--ignore-whitespace", "--whitespace=nowarn", patch],
            what=f"applying {original.name}",
            cwd=folder,
            env={**git.ENVIRONMENT, **_PLAIN_GIT},
            hint="install git, which applies the patches.",
            check=False,
        )

    first = attempt("-p1")
    if first.returncode and attempt("-p0").returncode:
        raise UsageError(
            f"{original} does not apply:\n{process.tail(first.output)}",
            hint="make it again with `git diff` or `diff -u`, with paths relative to build.source.",
        )
