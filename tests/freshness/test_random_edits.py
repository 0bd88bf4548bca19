"""After any sequence of edits, the wheel has the same bytes as one that is built from scratch."""

import collections
import io
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from freshness import changing_project as model

from buildtool.base import files
from support.dependencies import slow
from support.systems import tools_cache

BUILDS = [(system, toolchain) for system in model.SYSTEMS for toolchain in model.TOOLCHAINS]
# Every system and every toolchain still has a short sequence without these.
SLOW_BUILDS = {("cmake", "system"), ("meson", "zig"), ("script", "system")}
# For each toolchain. The systems that configure slowly get fewer steps.
LONG_RUNS = {"sources": 210, "cmake": 110, "meson": 60, "script": 120}


class Checkout:
    """The project on disk, and the cache of its incremental builds."""

    def __init__(self, root, system, toolchain, seed):
        self.root, self.system, self.toolchain = root, system, toolchain
        self.chance, self.state = random.Random(seed), collections.defaultdict(int)
        self.cache, self._written = tools_cache(root / "cache"), {}
        self.save()

    @property
    def project(self):
        return self.root / f"copy {self.state['folder']}"

    def turn(self, knob):
        self.state[knob] = (self.state[knob] + self.chance.choice((1, 2))) % 3

    def save(self):
        own = model.project_files(self.system, self.toolchain, self.state)
        wanted = {self.project / name: content for name, content in own.items()}
        wanted |= {self.root / name: text for name, text in model.files_beside(self.state).items()}
        for path in sorted(self._written.keys() - wanted.keys()):
            path.unlink()
        for path, content in wanted.items():
            if repr(self._written.get(path)) != repr(content):
                self._write(path, content)
        self._written = wanted

    def _write(self, path, content):
        """Editors, git, rsync and tar each leave other times and inodes behind."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, model.Link):
            path.unlink(missing_ok=True)
            path.symlink_to(content.target)
            return
        data = content.text if isinstance(content, model.Program) else content
        before = path.stat().st_mtime_ns if path.exists() else 10**18
        target = self.chance.choice((path, path.with_name("saving")))
        target.write_bytes(data if isinstance(data, bytes) else data.encode())
        target.chmod(0o755 if isinstance(content, model.Program) else 0o644)
        if moment := self.chance.choice((None, before, 10**18)):
            os.utime(target, ns=(moment, moment))
        target.replace(path)

    def leftovers(self):
        """The files that earlier builds left, in a list for each kind."""
        kinds = ("objects", "trees", "links", "receipts", "stubs")
        cache = self.root / "cache/buildtool-cache"
        folders = [self.project / "dist", *(cache / kind for kind in kinds)]
        return [found for folder in folders if (found := sorted(files.walk_files(folder)))]

    def have_an_accident(self):
        """Loses or overwrites one file that an earlier build left."""
        path = self.chance.choice(self.chance.choice(self.leftovers()))
        is_lost = path.is_symlink() or self.chance.random() < 0.5
        path.unlink() if is_lost else path.write_bytes(b"damaged")
        return f"{'lost' if is_lost else 'damaged'} {path.relative_to(self.root)}"

    def build(self, cache, out):
        """Returns the exit code, the wheel's bytes, and the messages."""
        options = ("--toolchain", self.toolchain, "--json", "--out", out)
        variables = {**os.environ, **model.environment(self.state, self.root), **cache}
        done = subprocess.run(
            [sys.executable, "-m", "buildtool", "build", self.project, *options],
            env={name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.stdout, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        wheel = json.loads(done.stdout)["results"][0]["file"]
        return done.returncode, wheel and Path(wheel).read_bytes(), done.stderr

    def build_again(self):
        return self.build(self.cache, self.project / "dist")

    def build_from_scratch(self):
        shutil.rmtree(scratch := self.root / "scratch", ignore_errors=True)
        return self.build(tools_cache(scratch), scratch / "dist")


def check_sequence(checkout, steps):
    """Each step is a list of knobs to turn."""
    history = []
    assert checkout.build_again()[0] == 0
    for knobs in steps:
        checkout.state["broken"] = 0
        for knob in knobs:
            checkout.turn(knob)
        checkout.save()
        history.append({knob: checkout.state[knob] for knob in knobs})
        if checkout.chance.random() < 0.15:
            history.append(checkout.have_an_accident())
        code, wheel, messages = checkout.build_again()
        expected_code, expected, of_scratch = checkout.build_from_scratch()
        assert expected_code == (4 if checkout.state["broken"] == 2 else 0), of_scratch
        assert (code, wheel == expected) == (expected_code, True), (history[-4:], messages)


def random_steps(checkout, count):
    """Deals from a shuffled pack, so that every knob comes up before any comes up twice."""
    chance, pack = checkout.chance, []
    every = (*model.knobs(checkout.system, checkout.toolchain), *model.HARMLESS)
    for _ in range(count):
        pack = pack or chance.sample(every, len(every))
        # One edit that redoes a step would hide a second one that is missed, so most come alone.
        yield [pack.pop(), *chance.sample(every, chance.choice((0, 0, 0, 1)))]


@pytest.mark.parametrize(
    ("system", "toolchain"), [slow(*each) if each in SLOW_BUILDS else each for each in BUILDS]
)
def test_a_short_sequence(tmp_path, system, toolchain):
    checkout = Checkout(tmp_path, system, toolchain, f"{system} {toolchain}")
    check_sequence(checkout, random_steps(checkout, 3))


@pytest.mark.optin
@pytest.mark.parametrize(("system", "toolchain"), BUILDS)
def test_a_thousand_steps_in_all(tmp_path, system, toolchain):
    checkout = Checkout(tmp_path, system, toolchain, f"long {system} {toolchain}")
    check_sequence(checkout, random_steps(checkout, LONG_RUNS[system]))


@pytest.mark.optin
@pytest.mark.parametrize("system", model.SYSTEMS)
def test_each_file_that_a_build_leaves_may_be_damaged(tmp_path, system):
    """Random accidents reach only some of them. The last edit makes the project configure again."""
    checkout = Checkout(tmp_path, system, "system", 0)
    expected = {}

    def check_edit(knob, damaged):
        checkout.state[knob] ^= 1
        checkout.save()
        key = checkout.state["outside_header"], checkout.state["CPATH"]
        expected[key] = expected.get(key) or checkout.build_from_scratch()[1]
        code, wheel, messages = checkout.build_again()
        assert (code, wheel == expected[key]) == (0, True), (damaged, messages)

    check_edit("outside_header", None)
    for path in itertools.chain(*checkout.leftovers()):
        if path.is_file() and not path.is_symlink():
            path.write_bytes(b"damaged")
            check_edit("outside_header", path)
    check_edit("CPATH", None)


@pytest.mark.optin
@pytest.mark.parametrize(("system", "toolchain"), [("cmake", "zig"), ("sources", "system")])
def test_every_knob_changes_the_binary_or_the_package(tmp_path, system, toolchain):
    """Otherwise the sequences would show nothing about that knob."""
    checkout = Checkout(tmp_path, system, toolchain, 0)

    def content():
        code, wheel, messages = checkout.build_again()
        assert code == 0, messages
        with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
            records = ("RECORD", "buildtool.sources.json")
            return {n: archive.read(n) for n in archive.namelist() if not n.endswith(records)}, {
                each.external_attr for each in archive.infolist() if each.filename.endswith(".sh")
            }

    before, idle = content(), []
    for knob in model.knobs(system, toolchain):
        checkout.state[knob] = 1
        checkout.save()
        idle += [knob] * ((after := content()) == before)
        before = after
    # Only the wheel's record of its sources shows this one.
    assert set(idle) <= {"unbuilt_source"}
