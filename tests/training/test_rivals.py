"""Whole runs of a league of learners."""

import json

import pytest
import torch

from hmp_pl.errors import UserError
from hmp_pl.league import pool
from hmp_pl.modules.algorithms.ppo.learner import PPO
from tests.helpers import HMP_PL, differences, load, resume, rows, run, train, training_state
from tests.training.test_exactness import timeless

LEAGUE = (
    "opponent=league",
    "opponent.snapshot_every_env_steps=256",
    "opponent.self_prob=0.3",
    "opponent.matchmaking=nash",
    "opponent.learners.main_exploiter={every_updates:1,max_env_steps:64}",
    "opponent.learners.league_exploiter={every_updates:2,max_env_steps:32,reset_prob:0}",
    "opponent.learners.second={role:main,algo:{learning_rate:0.001}}",
    "evaluation.every_env_steps=256",
)


@pytest.mark.parametrize("algo", ["hete_league", "qmix"])
def test_a_league_resumes_exactly(tmp_path, algo):
    unbroken = train(tmp_path / "unbroken", *LEAGUE, f"algo={algo}", "max_updates=6")
    broken = train(tmp_path / "broken", *LEAGUE, f"algo={algo}", "max_updates=3")

    resume(broken, max_updates=6)

    ours, theirs = training_state(broken), training_state(unbroken)
    assert [path for path in differences(ours, theirs) if not path.startswith("/checkpoints")] == []
    assert timeless(broken)[3:] == timeless(unbroken)[3:]
    owners = [entry["owner"] for entry in ours["pool"]["entries"]]
    counts = {owner: owners.count(owner) for owner in owners}
    assert counts == {"main": 4, "main_exploiter": 3, "league_exploiter": 3, "second": 3}
    last = rows(broken)[-1]
    assert [last[f"rival/{name}/resets"] for name in ("main_exploiter", "league_exploiter", "second")] == [3, 0, 0]
    assert last["rival/league_exploiter/env_steps"] == 6 * 16


def test_a_resume_keeps_the_evicted_opponents_that_are_still_playing(tmp_path):
    evicting = ("opponent=league", "opponent.capacity=2", "opponent.snapshot_every_env_steps=128", "env.max_steps=60")
    unbroken = train(tmp_path / "unbroken", *evicting, "max_updates=14")
    broken = train(tmp_path / "broken", *evicting, "max_updates=7")

    resume(broken, max_updates=8)
    resume(broken, max_updates=14)

    assert differences(load(broken)["state_dict"], load(unbroken)["state_dict"]) == []


def test_an_exploiter_starts_again_as_a_copy_and_the_report_shows_the_payoffs(tmp_path):
    folder = train(tmp_path / "run", *LEAGUE, "max_updates=4")

    content = load(folder)
    main, exploiter, second = (
        {name.removeprefix(prefix): one for name, one in content["state_dict"].items() if name.startswith(prefix)}
        for prefix in ("teams.0.", "rivals.0.", "rivals.2.")
    )
    assert main
    assert differences(exploiter, main) == []
    assert differences(second, main)
    standings = json.loads((folder / "pool.json").read_text())
    assert any(share is not None for row in standings["payoff"] for share in row)
    standings["entries"][0]["entry"] = "1: <script>"
    (folder / "pool.json").write_text(json.dumps(standings))
    assert run([*HMP_PL, "report", "run", "-o", "report.html"], tmp_path).returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert "main_exploiter at 256" in page
    assert "1: &lt;script&gt;" in page
    (folder / "pool.json").write_text('{"entries": [], "payoff": [[1]]}')
    assert run([*HMP_PL, "report", "run", "-o", "report.html"], tmp_path).returncode == 0
    assert "Payoffs" not in (tmp_path / "report.html").read_text()


def test_both_seats_of_a_game_are_learned_from(tmp_path, monkeypatch):
    seen, take_in = [], PPO.take_in
    monkeypatch.setattr(PPO, "take_in", lambda self, one: (seen.append(one), take_in(self, one)))
    shares = "env.num_envs=18", "opponent.self_prob=0.25", "env.observation.absolute_ids=true"

    train(tmp_path / "run", "opponent=league", *shares, "env.max_steps=4", "max_updates=1")

    # The run's learner has 12 worlds, and plays itself in the last 3. The main exploiter has 4, and the other one 2.
    main, exploiter, _ = seen
    assert [one.reward.shape[1] for one in seen] == [12 + 3 + 4, 4, 2]
    assert all(one.learning.all() for one in seen)
    sides = [one.observation.entities[:, :, 0, 11] for one in (main, exploiter)]
    assert (sides[0][:, 9:12] + sides[0][:, 12:15] == 1).all()
    assert (sides[0][:, 15:] + sides[1] == 1).all()
    assert exploiter.reward.any()
    torch.testing.assert_close(main.reward[:, 15:], -exploiter.reward)


def test_a_further_learner_is_paid_as_the_main_one_except_where_it_says(tmp_path, monkeypatch):
    paid, take_in = [], PPO.take_in
    monkeypatch.setattr(PPO, "take_in", lambda self, one: (paid.append(one.reward.min().item()), take_in(self, one)))
    own = "opponent.learners.league_exploiter={every_updates:1,reward:{time_out:0,loss:-3}}"
    given = ("env.max_steps=4", "env.curriculum.reward.time_out=-7", "opponent.learners.main_exploiter.every_updates=1")

    train(tmp_path / "run", "opponent=league", own, *given, "max_updates=1")

    assert paid == [-8, -8, -3]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("opponent.learners.main_exploiter.matchmaking=nesh", "did you mean 'nash'"),
        ("opponent.learners.main_exploiter.algo.sharing=none", "algo.sharing cannot"),
        ("opponent.learners.main_exploiter.algo.entropy=-1", "entropy=-1"),
        ("opponent.learners.main_exploiter.reward.kil=1", "main_exploiter.reward: .*did you mean 'kill'"),
        ("opponent.learners.main.role=main", "'main' is the name of the run's own learner"),
        ("env.num_envs=2", "each of the 3 learners needs a world"),
        ("opponent.learners.other.role=boss", "opponent.learners.other.role='boss'"),
    ],
)
def test_a_mistake_is_refused_before_the_folder_is_made(tmp_path, override, message):
    with pytest.raises(UserError, match=message):
        train(tmp_path / "run", "opponent=league", override)
    assert not (tmp_path / "run").exists()


def test_own_rewards_are_refused_where_they_cannot_be_set(tmp_path):
    with pytest.raises(UserError, match="only a UHMAP task has rewards that can be set"):
        train(tmp_path / "run", "env=connect_four", "opponent=league", "opponent.learners.main_exploiter.reward.win=2")


def test_the_critic_leaves_out_the_games_of_a_past_self(tmp_path, monkeypatch):
    seen, take_in = [], PPO.take_in
    monkeypatch.setattr(PPO, "take_in", lambda self, one: (seen.append(one), take_in(self, one)))
    monkeypatch.setattr(pool, "_HOPELESS", 2)  # so that half the main exploiter's draws go to snapshots

    train(tmp_path / "run", "opponent=league", "env.num_envs=18", "opponent.self_prob=0", "max_updates=1")

    assert seen[0].valued.any(dim=(0, 2)).tolist() == seen[0].learning.any(dim=(0, 2)).tolist()
    assert seen[0].valued.any(dim=(0, 2)).sum() == 12 + 2


@pytest.mark.parametrize(("worlds", "self_prob"), [(1, 0.2), (2, 0.2), (1, 0.6), (2, 0.9)])
def test_with_few_worlds_the_learner_meets_both_itself_and_the_pool(tmp_path, monkeypatch, worlds, self_prob):
    met, record = set(), pool.Pool.record
    monkeypatch.setattr(pool.Pool, "record", lambda self, one, *a, **k: (met.add(one), record(self, one, *a, **k)))
    few = f"env.num_envs={worlds}", f"opponent.self_prob={self_prob}", "opponent.redraw_every_updates=1"

    train(tmp_path / "run", "opponent=self_play", *few, "env.max_steps=2", "max_updates=16")

    assert pool.CURRENT in met
    assert len(met) > 1


def test_frozen_teammates_are_valued_but_do_not_learn(tmp_path, monkeypatch):
    seen, take_in = [], PPO.take_in
    monkeypatch.setattr(PPO, "take_in", lambda self, one: (seen.append(one), take_in(self, one)))

    train(tmp_path / "run", "env.max_steps=4", "max_updates=3")

    assert (seen[-1].observation.alive[:-1] & ~seen[-1].learning).any()
    assert seen[-1].valued.all()
