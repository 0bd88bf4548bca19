"""Which files count as licence notices."""

import fnmatch

import pytest

from buildtool.inputs.licenses import LICENSE_GLOBS, license_files_in, notices_among_libraries

OWN = (
    "LICENSE",
    "licence.md",
    "UNLICENSE",
    "MIT-LICENSE.txt",
    "COPYING.LIB",
    "NOTICES",
    "EULA.rtf",
)
OF_A_LIBRARY = ("libz.so.1.LICENSE", "third-party-notices.json")
NEITHER = ("license.py", "copyright.h", "notice.c", "licensed.txt", "euler.txt", "copy.txt")


@pytest.mark.parametrize(
    ("find", "expected"), [(license_files_in, OWN), (notices_among_libraries, OWN + OF_A_LIBRARY)]
)
def test_notices_are_found_and_code_with_such_a_name_is_not(tmp_path, find, expected):
    for name in (*OWN, *OF_A_LIBRARY, *NEITHER):
        (tmp_path / name).write_text("text")
    assert [path.name for path in find(tmp_path)] == sorted(expected)


def test_a_partly_unpacked_archive_keeps_every_notice():
    assert [n for n in OWN if not any(fnmatch.fnmatchcase(n, g) for g in LICENSE_GLOBS)] == []
