import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from hmp_pl.api import UserError, evaluate, load_policy, make_env
from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.plans import Plan, ScriptPlayer
from hmp_pl.envs.catalogue import open_env
from hmp_pl.envs.observation import Observation
from hmp_pl.evaluation import trajectories
from hmp_pl.evaluation.episodes import play_episodes
from hmp_pl.modules.algorithms.cloning.episodes import read_episodes
from tests.envs.pettingzoo_envs.opening import GAMES, game_settings

# In this game an agent sees the step and earns its action. red_0 is truncated after 4 steps, and red_1 dies after 2.
LIVES = ["env=pettingzoo", f"env.id={GAMES}", "env.teams=[[red_*],[blue_*]]", "env.workers=0"]


def saved(folder, player, **options):
    result = evaluate(player, save_episodes=folder / "episodes.npz", **options)
    with np.load(folder / "episodes.npz", allow_pickle=False) as file:
        return result, dict(file)


def returns_of(arrays):
    return np.add.reduceat(arrays["rewards"].astype(float), arrays["episode_starts"][:-1]).mean(axis=1)


@pytest.fixture(scope="module")
def battles(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("saved"), "pretrained", episodes=4, side=1)


def test_the_rewards_add_up_to_the_scored_returns(battles):
    result, arrays = battles
    lengths = np.diff(arrays["episode_starts"])

    assert result == evaluate("pretrained", episodes=4, side=1) == json.loads(arrays["about"].item())["result"]
    assert len(set(lengths)) > 1
    assert lengths.mean() == result["mean_length"]
    assert returns_of(arrays) == pytest.approx(arrays["returns"], abs=1e-5)
    assert arrays["returns"].mean() == result["mean_return"]
    assert np.flatnonzero(arrays["terminated"].all(axis=1)).tolist() == (lengths.cumsum() - 1).tolist()
    assert arrays["final_own"].shape == (0, *arrays["own"].shape[1:])


def test_the_actions_are_the_policys_for_the_saved_observations(battles):
    _, arrays = battles
    seen = Observation(**{name: arrays[name] for name in ("entities", "views", "own", "state", "legal", "alive")})
    chosen = load_policy("pretrained").act(seen)

    assert len(np.unique(chosen[seen.alive])) > 3
    assert chosen[seen.alive].tolist() == arrays["actions"][seen.alive].tolist()


@pytest.mark.parametrize("side", [0, 1])
def test_a_built_in_script_plays_as_ever_and_its_orders_are_saved_as_actions(tmp_path, side):
    result, arrays = saved(tmp_path, "lined_attack", episodes=2, side=side)
    spec = make_env(["env.num_envs=1"]).spec.teams[side]
    seen, played = read_episodes(tmp_path / "episodes.npz", spec)  # which refuses an illegal action
    actions, is_drone = played["actions"][..., 0], np.array(spec.type_names)[list(spec.agent_types)] == "drone"

    assert result == evaluate("lined_attack", episodes=2, side=side)
    assert (arrays["exact"][:10] == ~is_drone).all(), "cars attack, and drones patrol to a point"
    assert (seen.own[1:10, :, :-1].argmax(axis=2) == actions[:9]).all(), "an action shows as the standing order"


def test_a_script_that_cannot_be_followed_is_refused():
    plan = Plan.of([ScriptPlayer("lined_attack")] * 2)
    with pytest.raises(UserError, match="only on the native simulator"):
        play_episodes(
            Match.on(make_env(["env.num_envs=1"])), plan, seed=0, episodes=1, kept=trajectories.Trajectories(0)
        )


def test_a_truncated_agent_has_its_final_observation_however_many_worlds_play(tmp_path):
    _, arrays = saved(tmp_path, "random", overrides=[*LIVES, "env.num_envs=2"], episodes=3)
    _, at_once = saved(tmp_path, "random", overrides=LIVES, episodes=3)

    assert arrays["episode_starts"].tolist() == [0, 4, 8, 12]
    assert arrays["own"][:, 0, 0].tolist() == [0, 1, 2, 3] * 3
    assert arrays["rewards"].tolist() == (arrays["actions"][..., 0] * arrays["alive"]).tolist()
    assert returns_of(arrays) == pytest.approx(arrays["returns"])
    assert np.argwhere(arrays["truncated"]).tolist() == [[3, 0], [7, 0], [11, 0]]
    assert (arrays["final_steps"].tolist(), arrays["final_own"][:, 0, 0].tolist()) == ([3, 7, 11], [4, 4, 4])
    assert [name for name in arrays if not np.array_equal(arrays[name], at_once[name])] == ["about"]


def test_an_attempt_that_was_lost_is_left_out():
    """As when a server dies, world 0 is restarted without a result the first time that it would end."""
    kept, settings = trajectories.Trajectories(0), game_settings(num_envs=1, workers=0, teams=[["red_*"], ["blue_*"]])
    with closing(open_env(settings)) as env:
        step, lost = env.step, []

        def losing_once(actions):
            result = step(actions)
            if lost or not len(result.ended.worlds):
                return result
            lost.append(result)
            nothing = {name: column[:0] for name, column in vars(result.ended).items()}
            return replace(result, ended=replace(result.ended, **nothing), cut=result.ended.worlds)

        env.step = losing_once
        outcomes = play_episodes(Match.on(env), Plan.of([ScriptPlayer("random")] * 2), seed=0, episodes=1, kept=kept)
    arrays = kept.arrays()

    assert (len(lost), arrays["episode_starts"].tolist(), len(arrays["final_own"])) == (1, [0, 4], 1)
    assert returns_of(arrays) == pytest.approx(outcomes.returns[:, 0])


@pytest.mark.parametrize(
    ("player", "options", "message"),
    [
        ("pretrained", {}, "over the limit"),
        ("pretrained", {"opponent": "all"}, "one opponent"),
        ("forager", {"env": "realm"}, "never ends"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_leaves_the_old_file(tmp_path, monkeypatch, player, options, message):
    monkeypatch.setattr(trajectories, "MAX_BYTES", 20_000)
    (file := tmp_path / "episodes.npz").write_text("old")
    with pytest.raises(UserError, match=message):
        evaluate(player, episodes=2, save_episodes=file, **options)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old"]
