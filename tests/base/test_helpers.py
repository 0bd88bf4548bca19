import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from buildtool.base import parallel, process, text
from buildtool.base.errors import CompileError, UsageError
from buildtool.base.python_abi import PythonAbi


@given(st.binary(max_size=40))
def test_any_bytes_decode_or_give_our_error(data):
    try:
        decoded = text.decode_text(data, "file")
    except UsageError as error:
        decoded = error.message
        assert decoded.startswith("file, line")
    assert "\r" not in decoded


def test_a_failed_program_is_replayed():
    with pytest.raises(CompileError, match=r"(?s)stirring failed \(exit code 1\).*\$ .*lumps"):
        process.run([sys.executable, "-c", "exit('lum' + 'ps')"], what="stirring")


def test_a_missing_program_is_named():
    with pytest.raises(CompileError, match="cannot start no-such-program"):
        process.run(["no-such-program"], what="stirring")


def test_a_program_that_never_ends_is_stopped():
    with pytest.raises(CompileError, match="no end after"):
        process.run([sys.executable, "-c", "while 1: pass"], what="stirring", timeout=0.1)


def test_parallel_work_keeps_its_order_and_its_errors():
    assert parallel.map_parallel(lambda n: n * n, range(50)) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        parallel.map_parallel(lambda n: 1 // (n - 3), range(50))


@given(
    lines=st.lists(st.text(st.characters(exclude_categories=("Cs", "Cc"))), max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    mark=st.sampled_from(["", "\ufeff"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_text_reads_the_same_however_it_was_saved(lines, encoding, mark, line_end):
    data = (mark + line_end.join(["#", *lines])).encode(encoding)
    assert text.decode_text(data, "file") == "\n".join(["#", *lines])


@pytest.mark.parametrize("versions", ["==3.12.4", ">3.12.1,<3.12.9", ">=3.12.4,<3.13", "==3.12.*"])
def test_a_range_of_patch_releases_allows_its_own_python(versions):
    found = [minor for minor in range(9, 16) if PythonAbi(minor).is_in(SpecifierSet(versions))]
    assert found == [12]


@pytest.mark.parametrize("after", [2, 55, 64, 500])
def test_a_failure_shows_the_first_error_among_any_number_of_warnings(after):
    warning = "a.h:1:1: warning: noise\n"
    shown = process.tail(f"{warning * 500}a.c:7:2: error: cause\n{warning * after}the end")
    lines = shown.splitlines()
    assert (shown.count("error: cause"), lines[-1]) == (1, "  the end")
    assert lines.index("  a.c:7:2: error: cause") < 10
    assert len(lines) < 70
