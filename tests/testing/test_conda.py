import json
import os
import tarfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from buildtool.base import cache, offline, platforms
from buildtool.base.errors import TransferError, UnsupportedError, UsageError
from buildtool.inputs import conda, pins
from buildtool.inputs.conda.mirror import conda_forge_location
from support.cli import write_files
from support.index_server import serving

MIRROR = "https://mirror.example/conda"


@pytest.fixture(autouse=True)
def condarc(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "XDG_CONFIG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(cache.DIRECTORY_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / ".condarc"


@pytest.fixture
def mirror(tmp_path, condarc):
    """A conda-forge mirror on disk with one package, which the user's settings name."""
    record = {"name": "tool", "version": "1", "build": "0", "build_number": 0, "depends": []}
    contents = {
        "info/index.json": json.dumps({**record, "subdir": "linux-64"}),
        "info/files": "bin/tool\n",
        "bin/tool": "content",
    }
    package = write_files(tmp_path / "package", contents)
    listings = {"linux-64": {"tool-1-0.tar.bz2": record}, "noarch": {}}
    channel = write_files(
        tmp_path / "mirror" / "conda-forge",
        {
            f"{name}/repodata.json": json.dumps({"packages": each})
            for name, each in listings.items()
        },
    )
    with tarfile.open(channel / "linux-64" / "tool-1-0.tar.bz2", "w:bz2") as archive:
        for name in contents:
            archive.add(package / name, name)
    condarc.write_text(f"channel_alias: {channel.parent.as_uri()}\n")


@pytest.mark.usefixtures("mirror")
def test_environment_comes_from_the_mirror_and_then_works_offline(monkeypatch):
    prefix = conda.environment(["tool=1"])
    assert (prefix / "bin" / "tool").read_text() == "content"
    assert conda.activation(prefix)["PATH"].startswith(f"{prefix / 'bin'}{os.pathsep}")

    monkeypatch.setenv(offline.VARIABLE, "1")
    assert conda.environment(["tool=1"]) == prefix
    with pytest.raises(TransferError, match=r"tool=2 for .* is not in the cache"):
        conda.environment(["tool=2"])


@pytest.mark.usefixtures("mirror")
def test_unsolvable_request_gives_the_solvers_reason():
    with pytest.raises(TransferError, match="No candidates were found for tool") as raised:
        conda.environment(["tool=2"])
    assert "Traceback" not in str(raised.value)


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("scheme", ["file", "http"])
def test_a_pinned_package_needs_no_index_and_must_match_its_hash(scheme, tmp_path, monkeypatch):
    channel, path = tmp_path / "mirror" / "conda-forge", "linux-64/tool-1-0.tar.bz2"
    (channel / "linux-64" / "repodata.json").unlink()
    with serving() as server:
        server.files[f"conda-forge/{path}"] = (channel / path).read_bytes()
        if scheme == "http":
            monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"{server.url}/files")
        monkeypatch.setattr(pins, "conda_packages", lambda *_: [f"{path} {'0' * 64}"])
        with pytest.raises(TransferError, match="hash"):
            conda.environment(["tool"])
        right = cache.file_digest(channel / path)
        monkeypatch.setattr(pins, "conda_packages", lambda *_: [f"{path} {right}"])
        assert (conda.environment(["tool"]) / "bin" / "tool").read_text() == "content"


def test_platform_that_conda_lacks_is_refused(tmp_path):
    with pytest.raises(UnsupportedError, match="conda has no such platform"):
        conda.create(tmp_path, ["python"], platform=platforms.get("musl-x64"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"channel_alias: {MIRROR}/",
        f"channel_alias: https://other.example\r\ncustom_channels:\r\n  conda-forge: {MIRROR}",
        f"# ours\nchannels:\n  - defaults\n  - {MIRROR}/conda-forge",
        f"mirrored_channels:\n  conda-forge: [{MIRROR}/conda-forge, https://other.example]",
    ],
)
def test_each_way_to_name_a_mirror(text, encoding, condarc):
    condarc.write_bytes(text.encode(encoding))
    assert conda_forge_location() == f"{MIRROR}/conda-forge"


def test_variable_beats_file(condarc, monkeypatch):
    assert conda_forge_location() == "conda-forge"
    condarc.write_text("channel_alias: https://other.example")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", MIRROR)
    assert conda_forge_location() == f"{MIRROR}/conda-forge"


def test_broken_settings_name_the_line_but_not_its_content(condarc):
    condarc.write_text("channels:\n  - a\n - https://mirror.example/t/secret/")
    with pytest.raises(UsageError, match=r"\.condarc, line 3") as raised:
        conda_forge_location()
    assert "secret" not in str(raised.value)


KEYS = st.sampled_from(
    ["channels", "channel_alias", "custom_channels", "mirrored_channels", "conda-forge"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.binary() | VALUES.map(lambda value: json.dumps(value).encode()))
def test_any_settings_give_a_location_or_our_error(data, condarc):
    condarc.write_bytes(data)
    try:
        location = conda_forge_location()
    except UsageError:
        return
    assert isinstance(location, str)
