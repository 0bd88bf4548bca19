import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from buildtool.base.errors import UsageError
from buildtool.base.tables import Place
from buildtool.recipe.version import FROZEN_FILE, freeze, resolve_version
from support.cli import buildtool
from support.projects import hello_project
from support.release import commit, git
from support.systems import replace_in


def resolve(folder, **table):
    return resolve_version(folder, table, Place("recipe.toml", "version"))


@pytest.mark.parametrize(
    ("tag", "at", "after"),
    [
        ("v1.2.9", "1.2.9", "1.2.10.dev2"),
        ("v2.0-RC1", "2.0rc1", "2.0rc2.dev2"),
        ("v2.0.post1", "2.0.post1", "2.0.post2.dev2"),
        ("v3.dev4", "3.dev4", "3.dev6"),
    ],
)
def test_a_tag_and_the_commits_after_it(tmp_path, tag, at, after):
    commit(tmp_path, tag, "nightly")
    assert resolve(tmp_path) == (at, False)
    commit(tmp_path)
    commit(tmp_path, "vendor-import")
    version, _ = resolve(tmp_path)
    assert version == f"{after}+g{git(tmp_path, 'rev-parse', 'HEAD')[:9]}"
    assert Version(version) > Version(at)


def test_the_highest_tag_of_a_commit_wins(tmp_path):
    commit(tmp_path, "v1.0", "lib/7.0")
    git(tmp_path, "tag", "--annotate", "--message=Candidate", "v1.0rc1")
    assert resolve(tmp_path)[0] == "1.0"
    assert resolve(tmp_path, tag_prefix="lib/")[0] == "7.0"


def test_before_the_first_tag(tmp_path):
    commit(tmp_path)
    assert resolve(tmp_path)[0].startswith("0.0.1.dev1+g")


@pytest.mark.parametrize("table", [{}, {"file": "VERSION"}])
def test_only_tracked_changes_make_a_tree_dirty(tmp_path, table):
    (tmp_path / "VERSION").write_text("1.0")
    commit(tmp_path, "v1.0")
    (tmp_path / "notes").write_text("")
    assert resolve(tmp_path, **table) == ("1.0", False)
    (tmp_path / "VERSION").write_text("1.0\n")
    assert resolve(tmp_path, **table) == ("1.0", True)


def test_history_that_is_missing_is_not_guessed(tmp_path):
    with pytest.raises(UsageError, match="finds no commit"):
        resolve(tmp_path)
    (origin := tmp_path / "origin").mkdir()
    commit(origin, "v1.0")
    commit(origin)
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), "clone")
    with pytest.raises(UsageError, match="shallow"):
        resolve(tmp_path / "clone")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(tmp_path, encoding):
    (tmp_path / "VERSION").write_bytes("# ours\r\n\r\n V1.4.0 \r\n".encode(encoding))
    (tmp_path / "v.h").write_bytes('#define V "1.5" \r\n'.encode(encoding))
    assert resolve(tmp_path, file="VERSION") == ("1.4.0", False)
    assert resolve(tmp_path, file="v.h", pattern='^#define V "(.+)" $') == ("1.5", False)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"file": "absent"}, "cannot read"),
        ({"file": "VERSION"}, "'1.0 2.0' is not a version"),
        ({"file": "VERSION", "pattern": "("}, "pattern is not valid"),
        ({"file": "VERSION", "pattern": "1"}, "captures nothing"),
        ({"pattern": "(.*)"}, "has no file"),
    ],
)
def test_mistakes_are_named(tmp_path, table, message):
    (tmp_path / "VERSION").write_text("1.0\n2.0\n")
    with pytest.raises(UsageError, match=message):
        resolve(tmp_path, **table)


def test_a_frozen_version_outranks_the_surrounding_clone(tmp_path):
    commit(tmp_path, "v9")
    (tmp_path / FROZEN_FILE).write_bytes(freeze("1.0", dirty=True))
    assert resolve(tmp_path) == ("1.0", True)


@settings(derandomize=True, deadline=None, database=None)
@given(content=st.binary() | st.text("0123456789.+-!abcdev# \n").map(str.encode))
def test_any_file_gives_a_normal_version_or_our_error(tmp_path_factory, content):
    folder = tmp_path_factory.mktemp("version")
    (folder / "VERSION").write_bytes(content)
    try:
        version, _ = resolve(folder, file="VERSION")
    except UsageError:
        return
    assert version == str(Version(version))


def test_a_tag_of_a_clone_that_lacks_the_project_gets_a_warning(tmp_path):
    commit(tmp_path, "v9")
    project = hello_project(tmp_path / "unpacked")
    replace_in(project / "recipe.toml", 'version = "1.0.0"', 'dynamic = ["version"]')
    assert "tracks no file" in buildtool("lock", cwd=project).stderr
    git(tmp_path, "add", ".")
    assert "tracks no file" not in buildtool("lock", cwd=project).stderr


def test_a_git_hook_gets_the_same_version(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    (inner / "a.c").touch()
    commit(tmp_path, "v2")
    outside = resolve(inner)
    monkeypatch.setenv("GIT_DIR", ".git")
    assert resolve(inner) == outside == ("2", False)
