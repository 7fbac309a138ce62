from pathlib import Path
from threading import Barrier

import pytest

from sonoflow.board.errors import SonoflowError
from sonoflow.flow.runner.running import Runner, Stage


class Link(Stage):
    """Writes its option after what the stage before it wrote."""

    def __init__(self, chain, name, *needs):
        self.chain, self.name, self.needs, self.outputs = chain, name, needs, (name,)

    def options(self):
        return self.chain.options[self.name]

    def run(self, workspace):
        self.chain.ran.append(self.name)
        (workspace.output / self.name).mkdir()
        earlier = "".join((self.chain.folder / need / "out").read_text() for need in self.needs)
        for file in ("out", "more"):
            (workspace.output / self.name / file).write_text(earlier + self.options().strip())
        if self.name == self.chain.failing:
            raise SonoflowError("refused")


class Chain:
    def __init__(self, folder):
        self.folder, self.ran, self.failing = folder, [], None
        self.options = {"a": "1", "b": "2", "c": "3"}
        folder.mkdir(exist_ok=True)

    def runner(self):
        return Runner(self.folder, [Link(self, "a"), Link(self, "b", "a"), Link(self, "c", "b")])

    def run(self, names="abc"):
        self.ran, runner = [], self.runner()
        with runner.locked():
            for name in names:
                runner.run(name)
        return "".join(self.ran)

    def files(self):
        return {str(p.relative_to(self.folder)): p.read_text() for p in self.folder.glob("[abc]/*")}


@pytest.fixture
def chain(tmp_path):
    chain = Chain(tmp_path)
    assert chain.run() == "abc"
    return chain


def test_exactly_the_stages_after_a_change_run_again(chain):
    assert chain.run() == ""
    chain.options["b"] = "x"
    assert chain.run() == "bc"
    assert chain.files()["c/out"] == "1x3"


def test_a_change_that_gives_the_same_files_stops_there(chain):
    chain.options["a"] = "1 "
    assert chain.run() == "a"


def test_what_was_made_from_outdated_files_is_removed(chain):
    chain.options["a"] = "x"
    chain.run("a")
    assert set(chain.files()) == {"a/out", "a/more"}


def test_a_refused_stage_leaves_the_last_build_whole(chain):
    before, chain.failing, chain.options["a"] = chain.files(), "a", "x"
    with pytest.raises(SonoflowError):
        chain.run()
    assert chain.files() == before


def test_the_users_files_are_never_lost(chain):
    (chain.folder / "b/notes").write_text("mine")
    (chain.folder / "c/out").write_text("edited")
    chain.options["a"] = "x"
    chain.run()
    assert chain.files()["b/notes"] == "mine"
    assert chain.files()["c/out"] == "x23" and "edited" in chain.files().values()


def test_a_users_file_in_the_way_is_refused(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b/out").write_text("mine")
    with pytest.raises(SonoflowError, match="b/out is in the way"):
        Chain(tmp_path).run()
    assert (tmp_path / "b/out").read_text() == "mine"


def test_a_deleted_file_is_made_again(chain):
    (chain.folder / "b/more").unlink()
    assert chain.run() == "b"


def test_two_builds_in_one_folder(chain):
    with chain.runner().locked(), pytest.raises(SonoflowError, match="Another build is running"):
        chain.run()


@pytest.mark.parametrize("moves_allowed", range(16))
def test_a_build_stopped_at_any_rename_resumes_to_the_same_files(chain, monkeypatch, moves_allowed):
    chain.options["a"], rename, moves = "x", Path.replace, iter(range(moves_allowed))

    def until_the_disk_is_full(source, target):
        if next(moves, None) is None:
            raise OSError("No space left on device")
        return rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Path, "replace", until_the_disk_is_full)
        chain.run()
    chain.run()
    texts = {"a": "x", "b": "x2", "c": "x23"}
    assert chain.files() == {
        f"{name}/{file}": text for name, text in texts.items() for file in ("out", "more")
    }


@pytest.mark.parametrize(("failing", "spared"), ["ab", "ba"])
def test_stages_run_side_by_side_and_one_that_fails_does_not_waste_the_other(tmp_path, failing, spared):
    both_running, chain = Barrier(2, timeout=60), Chain(tmp_path)

    class Waiting(Link):
        def run(self, workspace):
            both_running.wait()
            super().run(workspace)

    chain.failing, runner = failing, Runner(tmp_path, [Waiting(chain, "a"), Waiting(chain, "b")])
    with runner.locked(), pytest.raises(SonoflowError, match="refused"):
        runner.run("a", "b")
    assert runner.is_current(spared) and not (tmp_path / failing).exists()
