import io
import os
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildtool.base import files
from buildtool.base.errors import UsageError
from buildtool.inputs import unpack
from support.index_server import tarball


def special(kind, target=""):
    info = tarfile.TarInfo()
    info.type, info.linkname = kind, target
    return info


def zipped(contents):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return data.getvalue()


def unpacked(tmp_path, data, filename="a.tar.gz", only=()):
    (tmp_path / "archive").write_bytes(data)
    folder = tmp_path / "deep" / "out"
    files.remove_tree(folder)
    folder.mkdir(parents=True)
    unpack.unpack(tmp_path / "archive", filename, folder, only)
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in files.walk_files(folder)
    }


def test_a_single_top_folder_is_dropped_and_links_work(tmp_path):
    contents = {
        "./p-1/a.c": "a",
        "p-1/sub/soft": special(tarfile.SYMTYPE, "../a.c"),
        "p-1/hard": special(tarfile.LNKTYPE, "./p-1/a.c"),
    }
    assert unpacked(tmp_path, tarball(contents)) == {"a.c": "a", "hard": "a", "sub/soft": "a"}


def test_a_wheel_keeps_its_layout_and_only_narrows_it(tmp_path):
    data = zipped({"p/include/x/a.h": "a", "p/big.so": "b"})
    assert unpacked(tmp_path, data, "p.whl", ["p/include"]) == {"p/include/x/a.h": "a"}


@pytest.mark.parametrize(
    "contents",
    [
        {"../escaped": "x"},
        {"a/../../escaped": "x"},
        {"..\\escaped": "x"},
        {"C:/escaped": "x"},
        {"ABSOLUTE/escaped": "x"},
        {"link": special(tarfile.SYMTYPE, ".."), "link/escaped": "x"},
        {"link": special(tarfile.SYMTYPE, "../..")},
        {"here": special(tarfile.SYMTYPE, "."), "up": special(tarfile.SYMTYPE, "here/..")},
        {"hard": special(tarfile.LNKTYPE, "../../archive")},
        {"device": special(tarfile.CHRTYPE)},
        {"a/" * 101 + "b": "x"},
    ],
    ids=range(11),
)
def test_nothing_reaches_outside_the_folder(tmp_path, contents):
    contents = {name.replace("ABSOLUTE", str(tmp_path)): item for name, item in contents.items()}
    with pytest.raises(UsageError, match=r"a\.tar\.gz"):
        unpacked(tmp_path, tarball({"ok": "", **contents}))
    assert sorted(os.listdir(tmp_path)) == ["archive", "deep"]
    assert os.listdir(tmp_path / "deep") == ["out"]


def test_a_zip_is_held_to_the_same_rule(tmp_path):
    with pytest.raises(UsageError, match="outside its folder"):
        unpacked(tmp_path, zipped({"../escaped": "x"}), "a.zip")


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_MEMBERS"])
def test_limits_refuse_before_anything_is_written(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(unpack, limit, 2)
    with pytest.raises(UsageError, match="more than"):
        unpacked(tmp_path, tarball({"a": "1", "b": "2", "c": "3"}))
    assert not os.listdir(tmp_path / "deep" / "out")


@given(st.sampled_from(["a.zip", "a.tar.gz"]), st.integers(0, 999), st.binary(max_size=4))
def test_a_damaged_archive_gives_our_error(tmp_path_factory, filename, position, noise):
    data = (zipped if filename == "a.zip" else tarball)({"a": "hello", "b/c": "world"})
    position %= len(data)
    data = data[:position] + noise + (data[position + len(noise) :] if noise else b"")
    (folder := tmp_path_factory.getbasetemp() / "damaged").mkdir(exist_ok=True)
    try:
        outcome = len(unpacked(folder, data, filename)) <= 2
    except UsageError as error:
        outcome = filename in error.message
    assert outcome


def test_links_are_copied_where_the_system_allows_none(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(type(tmp_path), "symlink_to", refuse)
    links = {"file": "src/a.h", "include": "src", "src/up": ".."}
    contents = {name: special(tarfile.SYMTYPE, target) for name, target in links.items()}
    found = unpacked(tmp_path, tarball({"src/a.h": "a", **contents}))
    assert found == dict.fromkeys(("src/a.h", "file", "include/a.h"), "a")
