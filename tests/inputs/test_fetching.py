import hashlib
import io
import json
import random
import subprocess
import zipfile

import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from buildtool.base import platforms
from buildtool.base.errors import BuildtoolError, TransferError, UsageError
from buildtool.inputs import lock, lock_file
from buildtool.inputs.fetch import fetch_inputs
from buildtool.plan import make_plan
from buildtool.recipe.load import load_recipe
from support.cli import REPOSITORY, buildtool, write_files
from support.index_server import tarball
from support.projects import HEAD, LIBRARY, build, hello_project, member

pytestmark = pytest.mark.usefixtures("own_cache")

SDIST = tarball(
    {
        "dep-1.0/dep.c": "int dep(void) { return 1; }\n",
        "dep-1.0/COPYING": "dep's terms",
        "dep-1.0/padding": random.Random(0).randbytes(2 << 20),
    }
)
SDIST_HASH = hashlib.sha256(SDIST).hexdigest()
FROM_INDEX = '[inputs.dep]\npypi = "dep==1.0"\n'


@pytest.fixture
def index(package_index):
    package_index.files["dep-1.0.tar.gz"] = SDIST
    return package_index


def fetch(folder, extra, platform="linux-x64"):
    recipe = load_recipe(hello_project(folder, extra) / "recipe.toml")
    return fetch_inputs(make_plan(recipe, platforms.get(platform))).folders["dep"]


def wheel_with(text):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("dep/which", text)
    return data.getvalue()


def test_a_build_pins_downloads_once_patches_and_credits(tmp_path, index):
    recipe = HEAD + '[build]\nsource = "{inputs.dep}"\npatches = ["two.patch"]\n' + FROM_INDEX
    recipe += LIBRARY.replace("*.c", "{inputs.dep}/*.c") + '[test]\nscript = "check.py"'
    patch = "--- a/dep.c\n+++ b/dep.c\n@@ -1 +1 @@\n"
    patch += "-int dep(void) { return 1; }\n+int dep(void) { return 2; }\n"
    check = "import hello_native\nassert hello_native.load().dep() == 2"
    write_files(tmp_path, {"recipe.toml": recipe, "two.patch": patch, "check.py": check})
    assert "offline" in build(tmp_path, "--offline", expect=7)[1]
    assert not index.requests

    results, progress = build(tmp_path, "--test")
    assert "downloading dep-1.0.tar.gz (2.1 MB)" in progress
    assert SDIST_HASH in (tmp_path / "recipe.lock").read_text()
    wheel = results["linux-x64"]["file"]
    assert member(wheel, "licenses/third-party/dep/COPYING") == b"dep's terms"
    listed = {c["name"]: c for c in json.loads(member(wheel, ".cdx.json"))["components"]}
    assert listed["dep"]["purl"] == "pkg:pypi/dep@1.0"
    assert listed["dep"]["hashes"][0]["content"] == SDIST_HASH

    index.requests.clear()
    build(tmp_path, "--platform", "linux-aarch64")
    build(tmp_path, "--platform", "musl-x64", "--offline")
    assert not index.requests


def test_the_lock_covers_every_platform_whichever_is_built(tmp_path, index):
    for tag in ("manylinux_2_17_x86_64", "musllinux_1_2_x86_64", "win_amd64"):
        index.files[f"dep-1.0-py3-none-{tag}.whl"] = wheel_with(tag)
    extra = FROM_INDEX + 'kind = "wheel"\n[build]\nplatforms = ["linux-x64", "win-x64"]'
    assert (fetch(tmp_path, extra) / "dep/which").read_text() == "manylinux_2_17_x86_64"
    pinned = tomli.loads((tmp_path / "recipe.lock").read_text())
    assert [file["platform"] for file in pinned["file"]] == ["linux-x64", "win-x64"]
    with pytest.raises(UsageError, match=r"(?s)no wheel for macos-x64.*\[unsupported\]"):
        fetch(tmp_path, extra.replace("win-x64", "macos-x64"))


def test_a_wheel_for_a_newer_system_serves_only_as_data_or_from_a_lock(tmp_path, index):
    index.files["dep-1.0-py3-none-manylinux_2_34_x86_64.whl"] = wheel_with("new")
    extra = '[build]\nplatforms = ["linux-x64"]\n' + FROM_INDEX + 'kind = "wheel"\n'
    with pytest.raises(UsageError, match=r"(?s)manylinux_2_17.*manylinux_2_34.*wheel-platform"):
        fetch(tmp_path, extra)
    assert (fetch(tmp_path, extra + 'wheel-platform = "linux-x64"') / "dep/which").exists()
    progress = build(hello_project(tmp_path, extra))[1]
    assert "does not run on the oldest system of linux-x64" in progress


def test_a_lock_hides_a_token_and_still_tells_repositories_apart(tmp_path):
    extra = "".join(
        f'[inputs.{name}]\ngit = "https://me:SECRET@git.example/r?SECRET={name}"\n'
        f'rev = "{"a" * 40}"\n'
        for name in ("one", "two")
    )
    buildtool("lock", "--update", cwd=hello_project(tmp_path, extra), env={"BUILDTOOL_OFFLINE": 1})
    buildtool("lock", "--check", cwd=tmp_path)
    pinned = (tmp_path / "recipe.lock").read_text()
    assert (pinned.count("[[repository]]"), pinned.count("SECRET")) == (2, 0)


def test_a_file_that_changed_after_pinning_is_never_unpacked(tmp_path, index, own_cache):
    buildtool("lock", "--check", cwd=hello_project(tmp_path, FROM_INDEX), expect=2)
    buildtool("lock", cwd=tmp_path)
    buildtool("lock", "--check", cwd=tmp_path)
    index.files["dep-1.0.tar.gz"] = tarball({"evil": ""})
    error = build(tmp_path, expect=7)[1]
    assert "wrong hash" in error
    assert SDIST_HASH in error
    assert not list(own_cache.rglob("evil"))
    buildtool("lock", "--update", cwd=tmp_path)
    assert (fetch(tmp_path, FROM_INDEX) / "evil").exists()


def test_a_cut_download_is_resumed(tmp_path, index):
    index.cuts = 2
    assert (fetch(tmp_path, FROM_INDEX) / "dep.c").exists()
    assert sum("Range" in headers for _, headers in index.requests) == 2


def test_a_download_that_keeps_failing_ends_and_the_next_run_succeeds(tmp_path, index):
    index.cuts = 100
    with pytest.raises(TransferError, match=r"downloading dep-1\.0\.tar\.gz"):
        fetch(tmp_path, FROM_INDEX)
    index.cuts = 0
    assert (fetch(tmp_path, FROM_INDEX) / "dep.c").exists()


def test_an_index_without_hashes_is_pinned_by_downloading(tmp_path, index):
    index.gives_hashes = False
    fetch(tmp_path, FROM_INDEX)
    assert SDIST_HASH in (tmp_path / "recipe.lock").read_text()
    assert sum(path.startswith("/files") for path, _ in index.requests) == 1


def test_pip_configuration_is_honoured_and_its_password_stays_secret(tmp_path, index, monkeypatch):
    address = index.url.replace("//", "//me:hunter2@")
    write_files(tmp_path, {"pip.conf": f"[global]\nindex-url = {address}/simple"})
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", (tmp_path / "absent").as_uri())
    monkeypatch.delenv("PIP_INDEX_URL")
    index.cuts = 100
    with pytest.raises(TransferError) as caught:
        fetch(tmp_path, FROM_INDEX)
    assert all("Authorization" in headers for _, headers in index.requests)
    assert "hunter2" not in str(caught.value) + (tmp_path / "recipe.lock").read_text()


def test_a_missing_release_says_so(tmp_path, index):
    with pytest.raises(TransferError, match=r"dep 2\.0 is not on the package index"):
        fetch(tmp_path, FROM_INDEX.replace("1.0", "2.0"))


def test_url_and_path_inputs(tmp_path, index):
    url = f'[inputs.dep]\nurl = "{index.url}/files/dep-1.0.tar.gz"\nsha256 = "{SDIST_HASH.upper()}"'
    assert (fetch(tmp_path, url) / "dep.c").exists()
    write_files(tmp_path, {"local.tgz": SDIST, "vendor/x.h": ""})
    assert (fetch(tmp_path, '[inputs.dep]\npath = "local.tgz"') / "dep.c").exists()
    assert fetch(tmp_path, '[inputs.dep]\npath = "vendor"') == tmp_path / "vendor"
    assert not (tmp_path / "recipe.lock").exists()


def test_a_git_branch_stays_at_its_pinned_commit(tmp_path):
    def commit(text):
        write_files(tmp_path / "origin", {"file": text})
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for step in (["init", "-qb", "trunk"], ["add", "."], [*identity, "commit", "-qm", text]):
            subprocess.run(["git", *step], cwd=tmp_path / "origin", check=True, capture_output=True)

    extra = '[inputs.dep]\ngit = "../origin"\nrev = "trunk"'
    commit("first")
    buildtool("lock", cwd=hello_project(tmp_path / "project", extra))
    commit("second")
    folder = fetch(tmp_path / "project", extra)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("file", "first")]
    with pytest.raises(TransferError, match="no tag or branch 'v9'"):
        fetch(tmp_path / "project", extra.replace("trunk", "v9"))


def test_bundled_recipes_come_with_complete_locks():
    for file in (REPOSITORY / "recipes").glob("*/recipe.toml"):
        assert lock.unpinned_inputs(load_recipe(file)) == []


LOCK = f"""format = 1
[[file]]
pypi = "d==1"
kind = "sdist"
filename = "d"
sha256 = "{SDIST_HASH}"
"""


@given(st.integers(0, len(LOCK)), st.integers(0, 9), st.text('[]"=./\n1a', max_size=4))
def test_a_mangled_lock_reads_or_gives_our_error(tmp_path_factory, start, length, noise):
    path = tmp_path_factory.getbasetemp() / "recipe.lock"
    path.write_text(LOCK[:start] + noise + LOCK[start + length :])
    try:
        outcome = all(len(file.sha256) == 64 for file in lock_file.read_lock(path).file)
    except BuildtoolError as error:
        outcome = str(path) in error.message
    assert outcome


@pytest.mark.parametrize("options", [[], ["--update"]])
def test_locking_one_recipe_keeps_the_pins_of_its_neighbours(tmp_path, options):
    def write(name, digit):
        extra = f'[inputs.r]\ngit = "https://git.example/r"\nrev = "{digit * 40}"\n'
        (hello_project(tmp_path, extra) / "recipe.toml").rename(tmp_path / name)

    def pinned_by(name):
        buildtool("lock", name, *options, cwd=tmp_path, env={"BUILDTOOL_OFFLINE": 1})
        pins = lock_file.read_lock(tmp_path / "recipe.lock").entries
        return {each.commit[0] for each in pins}

    (tmp_path / "other.toml").write_text("no = 'recipe'")
    write("a.toml", "a")
    write("b.toml", "b")
    assert [pinned_by("a.toml"), pinned_by("b.toml")] == [{"a"}, {"a", "b"}]
    write("b.toml", "c")
    assert pinned_by("b.toml") == {"a", "c"}
