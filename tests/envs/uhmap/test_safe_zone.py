"""The example of a designed battle, from its first episode to a league and a GPU's stand-ins."""

import json
import os
import sys

import numpy as np
import pytest

from hmp_pl.commands.composition import load_config
from hmp_pl.commands.shell import search_path
from hmp_pl.compiler.memory import open_device
from hmp_pl.envs.uhmap import rules
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.envs.uhmap.native import engine
from hmp_pl.envs.uhmap.task import reward_terms
from tests.envs.uhmap.comparing import assert_no_spills
from tests.envs.uhmap.lanes import Lanes
from tests.envs.uhmap.recordings import play
from tests.envs.uhmap.tasks import scripted
from tests.graphs import as_on_a_gpu, fixed_shapes
from tests.helpers import HMP_PL, ROOT, differences, resume, rows, run, tiny, train, training_state

PLUGIN, CONF = ROOT / "examples" / "safe_zone.py", ROOT / "examples" / "conf"
TASK = search_path(CONF), "env=safe_zone"
STORMY = "env.rules.shrink.speed=2000", "env.rules.shrink.damage=60"


@pytest.fixture(scope="module", autouse=True)
def _plugin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "_RULES", {})
        patch.setattr(reward_terms, "_TERMS", {})
        exec(compile(PLUGIN.read_text(), PLUGIN, "exec"), {"__name__": "safe_zone"})
        yield


def opened(*overrides, **options):
    return TaskEnv(load_config([*TASK, "env.num_envs=2", *overrides]).env, **options)


def test_the_example_is_short_and_uses_only_the_public_names():
    lines = [*PLUGIN.read_text().splitlines(), *(CONF / "env" / "safe_zone.yaml").read_text().splitlines()]

    assert len(lines) < 80
    assert [line.split()[1] for line in lines if line.startswith(("from ", "import "))] == ["hmp_pl.api"]


def test_the_zone_shrinks_and_hurts_only_those_outside():
    env = opened("env.rules.shrink.speed=1000", "env.obstacles.zone.area=[0,0,0,0]")
    for _ in range(5):
        reward = np.concatenate([team.reward for team in env.step(scripted(env, "idle", "idle")).teams], axis=1)

    radius, taken = 4500 - 5 * 468.75, env.engine.tallies[:, 1]
    assert env.engine.channel.obstacles["radius"][:, 0].tolist() == [radius] * 2
    assert ((taken > 0) == (radius < np.hypot(*env.engine.state.position[..., :2].T).T)).all()
    assert 0 < (taken > 0).mean() < 1
    assert reward == pytest.approx(-0.001 * taken / 2)


def test_a_league_with_a_rival_of_its_own_weights_resumes_exactly_and_runs_as_on_a_gpu(tmp_path):
    league = "opponent=league", "opponent.learners.main_exploiter.reward.terms.damage_traded=0.1"
    job = *TASK, *STORMY, *league, "env.max_steps=7", "rollout.steps=4", "opponent.snapshot_every_env_steps=64"
    with fixed_shapes():
        unbroken = train(tmp_path / "unbroken", *job, "max_updates=5")
    with as_on_a_gpu():
        resumed = train(tmp_path / "resumed", *job, "max_updates=3")
        resume(resumed, max_updates=5)

    states = [
        {k: v for k, v in training_state(one).items() if k not in ("checkpoints", "captures")}
        for one in (unbroken, resumed)
    ]
    assert differences(*states) == []
    assert [rows(resumed)[2][f"fast_path/{part}"] for part in ("collect", "learning")] == [1, 1]


def test_the_commands_train_it_and_keep_its_source(tmp_path):
    env, overrides = os.environ | {"HMP_PL_PLUGINS": str(PLUGIN)}, tiny("env=safe_zone", "max_updates=1", "run_dir=run")

    trained = run([*HMP_PL, "train", "--config-dir", CONF, *overrides, "logger=none"], tmp_path, env=env)
    played = run([*HMP_PL, "eval", "run", "env.obstacles.boulder.count=3", "--episodes=2", "--json"], tmp_path, env=env)
    without = run([*HMP_PL, "eval", "run"], tmp_path)

    assert (trained.returncode, played.returncode) == (0, 0), trained.stderr + played.stderr
    assert json.loads(played.stdout)["env"] == "safe_zone"
    assert [file.read_text() for file in (tmp_path / "run" / "provenance").rglob(PLUGIN.name)] == [PLUGIN.read_text()]
    assert (without.returncode, without.stderr.count("\n")) == (2, 1)
    assert "HMP_PL_PLUGINS" in without.stderr


def test_many_lanes_give_the_bits_of_one(monkeypatch):
    monkeypatch.setattr(engine, "open_device", lambda name, *more: (Lanes if name == "lanes" else open_device)(name))
    envs = [opened(*STORMY, device=name) for name in ("cpu", "lanes")]

    for one, other in zip(*(play(env, (None, "lined_attack"), 16, 0) for env in envs), strict=True):
        assert all(one[name].tobytes() == other[name].tobytes() for name in one)
    assert envs[0].games.records["episodes"].min() > 1


@pytest.mark.skipif(sys.platform != "linux", reason="NVIDIA's tools are tested on Linux")
def test_its_kernel_assembles_for_a_gpu(tmp_path):
    from hmp_pl.compiler.cuda import ptx_of

    assert_no_spills(ptx_of(opened().engine.kernel).decode(), "sm_90", tmp_path)
