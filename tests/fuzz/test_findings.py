"""Inputs that once gave a traceback or a hang, cut down to what mattered."""

import contextlib
import io
import struct
import zipfile

import pytest

from support.fuzzing import OUR_ERRORS, PARSERS


def zip_with_a_nameless_file():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("name", "")
    return content.getvalue().replace(b"name", b"\0ame")


FINDINGS = {
    "a nameless file in a wheel": ("container", b"\0" + zip_with_a_nameless_file()),
    "a nameless file in an input": ("container", b"\1" + zip_with_a_nameless_file()),
    "a cut-off ELF object": ("object-file", b"\0\x7fELF\2\1"),
    "endless empty load commands": (
        "object-file",
        b"\2" + struct.pack("<8I", 0xFEEDFACF, 0, 0, 1, 0xFFFFFFFF, 0, 0, 0) + bytes(8),
    ),
    "an unclosed quote in a response file": ("command-line", b'-I "a'),
    "an enormous string of zeros": (
        "debug-information",
        b"@.str = constant [" + b"8" * 30 + b" x i8] zeroinitializer",
    ),
    "an enormous exponent": ("llvm-ir", b"  ret double 1.0e999999999"),
}


@pytest.mark.parametrize(("name", "data"), FINDINGS.values(), ids=FINDINGS)
def test_it_is_read_or_refused(name, data, tmp_path):
    with contextlib.suppress(*OUR_ERRORS):
        PARSERS[name].read(data, tmp_path)
