"""The errors that a package's users can catch."""

import sys

# Tracebacks and pickles name the classes where users find them.
_PUBLIC_MODULE = __name__.removesuffix("._loader.errors")


def printable(text: str) -> str:
    """Escapes what `print` could not encode, such as a Korean path under a Western code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        return text.encode(encoding, "backslashreplace").decode(encoding)
    except (LookupError, TypeError):
        return text


class _ExplainedError(ImportError):
    """An `ImportError` whose message has "Why" and "Next" lines."""

    def __init__(
        self, message: str, *, why: str = "", details: tuple[str, ...] = (), hint: str = ""
    ) -> None:
        lines = [*([f"Why: {why}"] if why else []), *details, *([f"Next: {hint}"] if hint else [])]
        indented = (line.replace("\n", "\n    ") for line in lines)
        super().__init__(printable("\n  ".join([message, *indented])))
        self.why = why
        self.hint = hint


class UnsupportedPlatformError(_ExplainedError):
    """There is no build for this machine."""

    __module__ = _PUBLIC_MODULE


class LibraryLoadError(_ExplainedError):
    """There is a build for this machine, but it will not load."""

    __module__ = _PUBLIC_MODULE


class MissingSymbolError(AttributeError):
    """The library does not export the symbol that was asked for."""

    __module__ = _PUBLIC_MODULE
