"""Servers that stall, hang up or talk nonsense, and machines with no home folder."""

import hashlib
import io
import os
import random
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from buildtool.base.errors import BuildtoolError, TransferError
from buildtool.inputs import download, index
from buildtool.inputs.cuda.remote import open_remote
from support.cli import buildtool, write_files
from support.projects import build, hello_project

pytestmark = pytest.mark.usefixtures("own_cache")

DATA = random.Random(0).randbytes(600_000)
SHA256 = hashlib.sha256(DATA).hexdigest()
PAGE = b'<a href="/dep-1.0.tar.gz">dep-1.0.tar.gz</a>'


def answer(body, status=200, **headers):
    headers = {"Content_Length": len(body), "Content_Type": "text/html", **headers}
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.0 {status} X\r\n{lines}\r\n".encode() + body


def part(first, last):
    return answer(DATA[first : last + 1], 206, Content_Range=f"bytes {first}-{last}/{len(DATA)}")


class Scripted(socketserver.StreamRequestHandler):
    def handle(self):
        is_upload = self.rfile.readline().startswith(b"POST")
        while self.rfile.readline().strip():
            pass
        answers = self.server.answers
        if not is_upload:
            self.wfile.write(answers.pop(0) if len(answers) > 1 else answers[0])
        if self.server.stalls or is_upload:
            self.server.stalled.set()
            self.rfile.read()


@pytest.fixture
def server(monkeypatch):
    """Sends each of `answers` in turn, and repeats the last. It never answers an upload.

    It is also the only package index.
    """
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Scripted) as server:
        server.daemon_threads, server.handle_error = True, lambda *_: None
        server.stalls, server.stalled = False, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def from_url(url):
    return f'[inputs.dep]\nurl = "{url}"\nsha256 = "{SHA256}"\n'


@pytest.mark.parametrize("kept", [0, 10, 100, 100_000, 400_000])
def test_a_download_that_is_cut_anywhere_is_retried(server, kept):
    server.answers = [answer(DATA)[:kept], answer(DATA)]
    assert download.download(server.url, SHA256, "data").read_bytes() == DATA


@pytest.mark.parametrize("refusal", [part(5, 99), answer(b"", 416)])
def test_a_wrong_answer_to_resuming_starts_the_download_again(server, refusal):
    server.answers = [answer(DATA)[:400_000], refusal, answer(DATA)]
    assert download.download(server.url, SHA256, "data").read_bytes() == DATA


def test_a_cut_index_page_and_a_cut_range_are_retried(server):
    server.answers = [answer(PAGE)[:-9], answer(PAGE)]
    assert [file.filename for file in index.release_files("dep", "1")] == ["dep-1.0.tar.gz"]
    server.answers = [part(0, 0), part(599_900, 599_999)[:-9], part(599_900, 599_999)]
    remote = open_remote(server.url)
    remote.seek(-100, io.SEEK_END)
    assert remote.read() == DATA[-100:]


def test_a_request_to_come_back_tomorrow_is_not_waited_for(server):
    server.answers = [answer(b"", 503, Retry_After=86400), answer(DATA)]
    assert download.download(server.url, SHA256, "data").read_bytes() == DATA


def test_a_silent_server_ends_in_an_error(server, monkeypatch):
    monkeypatch.setenv("PIP_TIMEOUT", "0.1")
    server.answers, server.stalls = [answer(DATA)[:200]], True
    with pytest.raises(TransferError, match="timed out"):
        download.download(server.url, SHA256, "data")


def test_a_silent_git_server_ends_in_an_error(server, tmp_path):
    server.answers, server.stalls = [answer(DATA)[:200]], True
    hello_project(tmp_path, f'[inputs.dep]\ngit = "{server.url}/dep"\nrev = "v1"')
    assert "too slow" in buildtool("lock", cwd=tmp_path, env={"PIP_TIMEOUT": 1}, expect=7).stderr


@pytest.mark.parametrize("body", [b"[]", b"{", b'{"files": 3}', b"[" * 100_000])
def test_a_nonsensical_index_page_gives_our_error(server, body):
    server.answers = [answer(body, Content_Type="application/vnd.pypi.simple.v1+json")]
    with pytest.raises(TransferError, match="cannot read the index page"):
        index.release_files("dep", "1")


@pytest.mark.parametrize("url", ["http://[", "http://", "nonsense://x", "file://[", "~no one/a"])
def test_a_malformed_address_gives_our_error(url):
    with pytest.raises(BuildtoolError):
        download.download(url, SHA256, "data")


def test_a_token_is_neither_printed_nor_logged(server, tmp_path):
    server.answers = [answer(b"", 403)]
    url = server.url.replace("//", "//me:SECRET@") + "/dep?token=SECRET"
    for source in (from_url(url), f'[inputs.dep]\ngit = "{url}"\nrev = "v1"'):
        results, printed = build(hello_project(tmp_path, source), expect=7)
        assert "403" in printed
        log = Path(results["linux-x64"]["log"]).read_text()
        assert "SECRET" not in printed + log + str(results)


@pytest.mark.parametrize("sent", [b"", answer(DATA)[:200]], ids=["headers", "body"])
@pytest.mark.parametrize("waiting_for", ["file", "index"])
def test_ctrl_c_does_not_wait_for_a_stalled_server(server, tmp_path, waiting_for, sent):
    server.answers, server.stalls = [sent], True
    source = from_url(server.url) if waiting_for == "file" else '[inputs.dep]\npypi = "dep==1"'
    assert_interruptible(server, hello_project(tmp_path, source), "build")


def test_ctrl_c_does_not_wait_for_a_stalled_upload(server, tmp_path):
    build(hello_project(tmp_path, '[build]\nplatforms = ["linux-x64"]'))
    server.answers = [answer(b"", 404)]
    assert_interruptible(server, tmp_path, "publish", "dist", "--to", server.url)


def assert_interruptible(server, folder, *arguments):
    login = {"TWINE_USERNAME": "me", "TWINE_PASSWORD": "hunter2"}
    with subprocess.Popen(
        [sys.executable, "-m", "buildtool", *arguments],
        cwd=folder,
        env={**os.environ, **login, "PIP_TIMEOUT": "3600"},
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            assert server.stalled.wait(300)
            child.send_signal(signal.SIGTERM)
            printed = child.communicate(timeout=300)[1]
        finally:
            child.kill()
    assert (child.returncode, printed.splitlines()[-1]) == (130, "interrupted")


def test_a_user_with_no_home_needs_only_a_cache_folder(server, tmp_path, monkeypatch):
    unknown_user = "import pwd\npwd.getpwuid = lambda uid: {}[uid]\n"
    site = write_files(tmp_path / "site", {"sitecustomize.py": unknown_user})
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), os.getenv("PYTHONPATH", "")]))
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    server.answers = [answer(DATA)]
    project = hello_project(tmp_path / "project", from_url(server.url))
    buildtool("build", "--test", cwd=project)
    buildtool("doctor")
    assert "home folder" in buildtool("publish", "dist", "--to=~/x", cwd=project, expect=2).stderr
    for chosen in ("", "~/cache"):
        monkeypatch.setenv("BUILDTOOL_CACHE_DIR", chosen)
        for command in ("build", "cache"):
            assert "home folder" in buildtool(command, cwd=project, expect=2).stderr
    assert not (project / "~").exists()


def test_pips_proxy_wins_over_the_environments(server, monkeypatch):
    server.answers = [answer(DATA)]
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        for name, value in {"PIP_PROXY": server.url, "http_proxy": dead, "no_proxy": "x"}.items():
            monkeypatch.setenv(name, value)
        assert download.download(f"{dead}/data", SHA256, "data").read_bytes() == DATA
