"""The exceptions that the standard library raises when it reads a damaged zip or tar file."""

import lzma
import tarfile
import zipfile
import zlib

# zipfile raises RuntimeError for encryption and for unknown compression. OSError is left to each
# caller, because it may also mean a fault of the machine.
DAMAGED_ARCHIVE = (
    EOFError,
    OverflowError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
