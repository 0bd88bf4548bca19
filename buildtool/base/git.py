"""What every call of git has in common."""

from collections.abc import Mapping

ENVIRONMENT: Mapping[str, str | None] = dict.fromkeys(
    ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
)
"""Variables to unset. In a git hook, they would make git disregard the folder that it runs in."""
