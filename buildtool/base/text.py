"""Reads users' text files however their editor or shell saved them."""

import json
from pathlib import Path

from buildtool.base.errors import UsageError

MAX_TEXT_BYTES = 64 << 20


def read_text(path: Path, *, limit: int = MAX_TEXT_BYTES) -> str:
    """Returns a file's text, with `\\n` line ends and no byte order mark.

    Raises `UsageError` if the file can't be read or decoded, or has more than `limit` bytes.
    """
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UsageError(
            f"cannot read {path}: {error.strerror}", hint="check the path and its permissions."
        ) from None
    if len(data) > limit:
        raise UsageError(
            f"{path} is larger than the limit of {limit >> 20} MiB for this kind of file",
            hint="check that it is the file you meant.",
        )
    return decode_text(data, str(path))


def decode_text(data: bytes, source: str) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32, and normalizes the line ends.

    Without a byte order mark, the text must start in ASCII for its encoding to be detected.
    `source` names the text in errors.
    """
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise UsageError(
            f"{source}, line {line}: the text is not valid {error.encoding.upper()}",
            hint="save the file as UTF-8.",
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
