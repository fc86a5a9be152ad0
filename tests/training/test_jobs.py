import json
import os

import pytest
import torch
import yaml

from hmp_pl.config import Config
from hmp_pl.errors import UserError
from hmp_pl.runs.folder import RunFolder
from tests.helpers import differences, load, resume, rows, tiny_config, train

FOUR_TYPES = (
    "+env.units.scout=${env.units.missile}",
    "env.teams=[[drone,scout,missile,laser,scout],[laser,missile,laser]]",
)


@pytest.mark.parametrize("model", ["model=relative", "model=published"])
@pytest.mark.parametrize(
    "task",
    [
        ("env=uhmap_large_scale", "env.teams=[[laser,missile],[laser,missile]]"),
        ("env=uhmap_huge", "env.num_envs=2", "evaluation.episodes=2", "evaluation.every_env_steps=64"),
        ("env.teams=[[missile],[drone]]", "env.observation.objects=0"),
        FOUR_TYPES,
    ],
    ids=["two types", "fifty a side", "one unit", "four types"],
)
def test_any_roster_trains(tmp_path, model, task):
    train(tmp_path, model, *task, "max_updates=3", "checkpoint.keep_every_env_steps=1")

    first, last = (load(tmp_path, f"update-00000{update}.ckpt")["state_dict"] for update in (2, 3))
    assert any("actor" in name and "normaliser" not in name for name in differences(first, last))
    assert rows(tmp_path)[-1]["league/size"] > 0


@pytest.mark.parametrize(("frontier_types", "members_play"), [("null", True), ("2", False)])
def test_members_play_in_a_team_of_two_types_or_the_user_is_told(tmp_path, capsys, frontier_types, members_play):
    train(tmp_path, "env.teams=[[laser,missile],[laser]]", f"league.frontier_types={frontier_types}", "max_updates=4")

    assert any(row["league/frozen_share"] for row in rows(tmp_path)) == members_play
    assert ("never play" in capsys.readouterr().err) != members_play


def test_it_learns_to_win_a_small_fight(tmp_path):
    """Two fast cars lose on head count to three drones, unless they go and shoot one down in time."""
    task = ("env.teams=[[missile,missile],[drone,drone,drone]]", "opponent=idle", "env.max_steps=20")
    task += ("env.curriculum=null",)
    units = ("env.units.missile.speed=2500", "env.units.drone.hp=10")
    sizes = ("env.num_envs=32", "algo.minibatches=4", "horizon_env_steps=12288", "max_updates=15")
    train(tmp_path, *task, *units, *sizes, "algo=ppo_ma", "evaluation.every_env_steps=100000")

    returns = [row["train/return"] for row in rows(tmp_path) if row["train/return"] is not None]
    assert sum(returns[-3:]) / 3 > sum(returns[:3]) / 3 + 1


def test_the_run_folder_describes_the_run(tmp_path):
    train(tmp_path, "max_updates=3")

    assert Config.parse(yaml.safe_load((tmp_path / "config.yaml").read_text())) == tiny_config("max_updates=3")
    assert "torch" in json.loads((tmp_path / "provenance" / "launch-1.json").read_text())["packages"]
    assert [(row["update"], row["env_steps"]) for row in rows(tmp_path)] == [(1, 128), (2, 256), (3, 384)]
    best = max(rows(tmp_path), key=lambda row: (row["eval/win_rate"], row["update"]))
    assert load(tmp_path, "best.ckpt")["hmp_pl"]["update"] == best["update"]


def test_the_published_network_learns_only_after_its_warm_up(tmp_path):
    train(tmp_path, "model=published", "max_updates=3")
    assert [row["train/passes"] for row in rows(tmp_path)] == [0, 0, 1]
    assert load(tmp_path)["state_dict"]["teams.0.policy.critic.trunk.normaliser.num_updates"] == 3


@pytest.mark.parametrize(
    ("budget", "updates"), [("max_updates=2", 2), ("max_env_steps=300", 3), ("max_minutes=1e-6", 1)]
)
def test_budgets_are_totals_over_the_whole_run(tmp_path, budget, updates):
    train(tmp_path, budget)
    summary = resume(tmp_path)
    assert (*summary.spent_budgets, summary.updates, len(rows(tmp_path))) == (
        budget.partition("=")[0],
        updates,
        updates,
    )


def test_init_from_takes_the_weights_and_nothing_else(tmp_path):
    source = train(tmp_path / "source", "max_updates=3")
    frozen = ("seed=5", "env=uhmap_large_scale", "algo.learning_rate=1e-30", "evaluation.every_env_steps=100000")

    new = train(tmp_path / "new", f"init_from={source}", "max_updates=1", *frozen)

    torch.testing.assert_close(load(new)["state_dict"], load(source, "best.ckpt")["state_dict"], atol=1e-20, rtol=0)
    assert [(row["update"], row["league/size"]) for row in rows(new)] == [(1, 0)]
    for override, message in [("env=uhmap_huge", "cannot play"), ("model.width=16", "model.width=64")]:
        with pytest.raises(UserError, match=message):
            train(tmp_path / "refused", f"init_from={source}", override)
    assert not (tmp_path / "refused").exists()


def test_rows_reach_the_disk_before_a_checkpoint_and_not_one_by_one(tmp_path, monkeypatch):
    folder, synced = RunFolder(tmp_path), []
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    for update in 1, 2:
        folder.append(folder.metrics, {"update": update})
    folder.write(last := folder.checkpoints / "last.ckpt", b"")

    assert synced == [folder.metrics.stat().st_ino, last.stat().st_ino]
