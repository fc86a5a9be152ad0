import json
import shutil

import pytest
import torch

from hmp_pl.api import UserError, evaluate
from hmp_pl.commands import replay
from hmp_pl.runs.checkpoint import read_checkpoint
from hmp_pl.runs.names import SHIPPED
from hmp_pl.runs.players import find_contestant, saved_league
from tests.helpers import TRAIN, load, run, train


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_replay_alone_shows_a_win_and_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "replay.html").write_text("mine")

    replay.run(["--json"])

    summary = json.loads(capsys.readouterr().out)
    assert (summary["file"], summary["teams"]) == ("replay-2.html", ["pretrained", "lined_attack"])
    assert summary["result"]["winners"] == [0]
    assert (tmp_path / "replay.html").read_text() == "mine"


def test_it_still_beats_the_script():
    """A change to the rules, the observations or the network that spoils stored policies shows here."""
    assert evaluate("pretrained", episodes=64)["win_rate"] > 0.85


def test_the_champion_beats_scripts_that_it_never_met_and_the_team_that_did():
    card = evaluate("champion", opponent="all", episodes=48)["opponents"]
    assert {name for name, one in card.items() if one["win_rate"] < 0.65} == set()
    assert evaluate("champion", opponent="pretrained", episodes=64)["win_rate"] > 0.6
    assert not set(read_checkpoint(SHIPPED["champion"]).config.opponent.players) & set(card)


def test_its_league_comes_with_it():
    oldest = saved_league(read_checkpoint(SHIPPED["pretrained"])).members[0].id
    member, frontier = (find_contestant(name).saved.actor for name in (f"pretrained@{oldest}", "pretrained"))
    assert not torch.equal(member.mix.weight, frontier.mix.weight)


def test_it_starts_a_run(tmp_path):
    started = load(train(tmp_path / "run", "init_from=pretrained", "max_updates=1", "algo.learning_rate=1e-9"))
    torch.testing.assert_close(started["state_dict"], read_checkpoint(SHIPPED["pretrained"]).content["state_dict"])


def test_it_cannot_be_resumed_into_the_package(tmp_path):
    done = run([*TRAIN, "resume=pretrained"], tmp_path)
    assert (done.returncode, "init_from=" in done.stderr) == (2, True)


def test_a_folder_of_that_name_takes_its_place(tmp_path):
    (tmp_path / "pretrained").mkdir()
    with pytest.raises(UserError, match="has no checkpoints/best"):
        find_contestant("pretrained")
    shutil.copy(SHIPPED["pretrained"], tmp_path / "pretrained" / "best.ckpt")
    assert find_contestant("pretrained").saved.checkpoint.path.name == "best.ckpt"


@pytest.mark.parametrize("attacker", ["hit_and_run", "kite"])
def test_hit_and_run_beats_only_the_former_champion_on_time(attacker):
    assert evaluate("champion", opponent=attacker, sample=True, episodes=48)["win_rate"] > 0.5
    result = evaluate("former_champion", opponent=attacker, sample=True, episodes=48)
    assert result["win_rate"] < 0.2
    assert result["mean_length"] == 142
