import runpy

import numpy as np
import pytest
import torch

from hmp_pl import api
from hmp_pl.api import TeamActions, UserError, evaluate, load_policy, make_env, register_env
from hmp_pl.commands.composition import load_config
from hmp_pl.errors import NotAllowed
from tests.helpers import ROOT

QUIET = ["logger=none", "threads=1", "trainer.progress_bar=false"]
Meet = runpy.run_path(str(ROOT / "examples" / "batched_env.py"))["Meet"]


class Counter:
    """World `i` ends after `i + 1` steps. It reuses its tensors, and agent 1 dies after the first step."""

    actions = (2,)

    def __init__(self, num_envs, device, teams=None):
        self.count, self.reward = torch.zeros(num_envs, 3, 1), torch.zeros(num_envs, 3)
        self.given = None
        if teams:
            self.teams = teams

    def seen(self):
        alive = (self.count[..., 0] == 0) | (torch.arange(3) != 1)
        return {"observation": self.count, "alive": alive, "legal": torch.stack([alive, alive | True], dim=2)}

    def reset(self, worlds, seeds):
        self.count[worlds] = self.reward[worlds] = 0
        return self.seen()

    def step(self, actions):
        self.given = actions
        self.count += 1
        self.reward[:] = torch.tensor([1.0, 2.0, 6.0])
        return self.seen() | {"reward": self.reward, "terminated": self.count[:, 0, 0] > torch.arange(len(actions))}


class Changed(Meet):
    change = method = None

    def reset(self, worlds, seeds):
        found = super().reset(worlds, seeds)
        return Changed.change(found) if Changed.method == "reset" else found

    def step(self, actions):
        found = super().step(actions)
        return Changed.change(found) if Changed.method == "step" else found


register_env("counter", Counter)
register_env("changed", Changed)


def opened(*overrides):
    env = make_env(["env=batched", *overrides])
    env.reset(0)
    return env


def test_ends_truncations_and_deaths_by_hand():
    env = opened("env.id=counter", "env.num_envs=3", "env.max_steps=2")
    stay = [TeamActions(np.zeros((3, 3, 1), np.int64))]

    first, second = env.step(stay), env.step(stay)

    assert (first.ended.worlds.tolist(), first.ended.returns.tolist()) == ([0], [[3.0]])
    assert first.teams[0].reward.tolist() == [[1, 2, 6]] * 3, "as it was before the restart"
    assert first.teams[0].final_observation is None
    assert (second.ended.returns[:, 0].tolist(), second.ended.length.tolist()) == ([3, 6, 6], [1, 2, 2])
    assert second.ended.end_reasons == ("terminated", "terminated", "truncated"), "a true end at the limit stays one"
    assert second.teams[0].truncated.tolist() == [[False] * 3, [False] * 3, [True] * 3]
    assert second.teams[0].final_observation.own[2, :, 0].tolist() == [2, 2, 2]
    assert not env.observe(0).own.any()
    assert env.own_worlds.source.given[:, 1, 0].tolist() == [0, 1, 1], "the dead get a legal action"


def test_teams_get_their_own_agents_and_the_highest_return_wins():
    env = opened("env.id=counter", "env.num_envs=1", "env.kwargs.teams=[a,b,a]")

    result = env.step([TeamActions(np.array([[[1], [0]]])), TeamActions(np.array([[[1]]]))])

    assert env.own_worlds.source.given.flatten().tolist() == [1, 1, 0]
    assert [team.reward.tolist() for team in result.teams] == [[[1, 6]], [[2]]]
    assert (result.ended.returns.tolist(), result.ended.ranking.tolist()) == ([[3.5, 2]], [[0, 1]])


def test_an_episode_depends_on_the_seed_and_the_worlds_number_alone():
    many, few = opened("env.id=meet", "env.num_envs=8"), opened("env.id=meet", "env.num_envs=3")
    few.reset(0, first_world=5)
    assert few.observe(0).state.tolist() == many.observe(0).state[5:].tolist()
    few.reset(1, first_world=5)
    assert few.observe(0).state.tolist() != many.observe(0).state[5:].tolist()


def changing(key, change):
    return lambda found: found | {key: change(found.get(key))}


@pytest.mark.parametrize(
    ("method", "change", "message"),
    [
        (
            "reset",
            changing("observation", lambda one: one[..., 0]),
            r"'observation' from changed.reset.*\[4, any, any\]",
        ),
        ("reset", changing("state", torch.Tensor.double), "'state' .* dtype torch.float32, got torch.float64"),
        ("reset", changing("legal", lambda one: one[..., :2]), r"'legal' .* = \[4, 3, 3\], got \[4, 3, 2\]"),
        ("reset", changing("legal", torch.zeros_like), "allows a living agent nothing"),
        ("reset", lambda found: (found, {}), "should return a dict of tensors, got a tuple"),
        ("step", changing("reward", lambda one: one[:, 0]), r"'reward' from changed.step.*\[4, 3\], got \[4\]"),
        ("step", changing("reward", lambda one: one.to("meta")), "on the device cpu, got meta"),
        ("step", changing("reward", lambda one: one / 0), "'reward' .* be finite"),
        ("reset", changing("observation", lambda one: one * torch.nan), "'observation' .* be finite"),
        ("step", changing("terminated", torch.Tensor.numpy), "be a torch tensor, got a ndarray"),
        ("step", changing("rewards", lambda _: 0), "unknown key 'rewards'; did you mean 'reward'"),
        ("step", lambda found: {key: found[key] for key in found if key != "legal"}, "should also return 'legal'"),
        ("step", changing("alive", lambda _: torch.ones(4, 3) > 0), "'alive', which the first reset did not"),
    ],
)
def test_a_breach_is_named_before_anything_is_written(method, change, message, tmp_path, monkeypatch):
    monkeypatch.setattr(Changed, "method", method)
    monkeypatch.setattr(Changed, "change", change)
    with pytest.raises(UserError, match=message) as error:
        api.train([*QUIET, "env=batched", "env.id=changed", "env.num_envs=4", f"run_dir={tmp_path / 'run'}"])
    assert "\n" not in str(error.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("env=batched", "env.id.* should be the name of"),
        ("env=batched env.id=meat", "did you mean 'meet'"),
        ("env=batched env.id=meet env.kwargs.size=3", "unexpected keyword argument 'size'; check env.kwargs"),
        ("env=batched env.id=counter env.kwargs.teams=[a]", "an entry for each of its 3 agents"),
        ("env=vmas env.id=navigaton", "did you mean 'navigation'"),
        ("env=vmas env.id=navigation env.kwargs.n_agent=2", "n_agent.* not used; check env.kwargs"),
    ],
)
def test_bad_settings_are_refused(overrides, message):
    with pytest.raises(UserError, match=message):
        make_env(overrides.split())


def test_the_example_learns_and_plays_in_every_tool(tmp_path, monkeypatch):
    given = ["env=batched", "env.id=meet", "env.kwargs.cells=7", "horizon_env_steps=15360", "rollout.steps=4"]
    run = api.train([*QUIET, *given, "evaluation.episodes=16", f"run_dir={tmp_path / 'run'}"])

    assert evaluate(run.folder, episodes=100)["win_rate"] > 0.9
    assert evaluate("random", env=str(run.folder), episodes=100)["win_rate"] < 0.5
    env = (policy := load_policy(run.folder)).make_env(8)
    env.reset(0)
    results = [env.step([TeamActions(policy.act(env.observe(0)))]).ended for _ in range(7)]
    assert sum(one.score.sum() for one in results) >= 8
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    with pytest.raises(NotAllowed, match=r"env\.kwargs\.cells=7"):
        load_policy(run.folder)


def test_one_batch_of_vmas_leaves_anothers_draws_alone():
    given = "env=vmas env.id=discovery env.num_envs=2 env.kwargs.agents_per_target=1 env.kwargs.covering_range=0.6"
    seen = []
    for other_seed in (1, 2):
        env, other = opened(*given.split()), opened(*given.split())
        other.reset(other_seed)
        for _ in range(2):
            env.step([TeamActions(np.zeros((2, 5, 2)))])
        seen.append(env.observe(0).own)
    np.testing.assert_array_equal(*seen)


def test_teams_with_different_roles_are_scored_by_their_return():
    assert opened("env=vmas", "env.id=simple_push", "env.num_envs=2").spec.headline == "return"


def test_vmas_steps_as_the_library_does():
    import vmas

    env = opened("env=vmas", "env.id=balance", "env.num_envs=3", "env.max_steps=4")
    theirs = vmas.make_env("balance", 3)
    theirs.reset(seed=5)
    env.own_worlds.source.reset(torch.ones(3, dtype=torch.bool), torch.full((3,), 5))
    for actions in np.random.default_rng(0).uniform(-1, 1, (4, 3, 3, 2)):
        result = env.step([TeamActions(actions)])
        seen, rewards, *_ = theirs.step(list(torch.tensor(actions).float().unbind(1)))
        np.testing.assert_array_equal(result.teams[0].reward, torch.stack(rewards, dim=1))

    assert result.teams[0].truncated.all()
    np.testing.assert_array_equal(result.teams[0].final_observation.own, torch.stack(seen, dim=1))


@pytest.mark.parametrize(
    ("overrides", "sizes"),
    [
        ("env.id=simple_tag opponent=learner", [3, 1]),
        ("env.id=simple_speaker_listener algo=masac algo.start_env_steps=0 algo.gradient_steps=2", [2]),
        ("env.id=simple_speaker_listener env.kwargs.continuous_actions=false", [2]),
    ],
)
def test_vmas_trains_with_rival_teams_and_unlike_agents(overrides, sizes, tmp_path):
    given = ["env=vmas", *overrides.split(), "env.num_envs=4", "env.max_steps=5", "evaluation.episodes=2"]
    given.append("rollout.steps=8")
    run = api.train([*QUIET, *given, "max_updates=2", f"run_dir={tmp_path}"])
    assert [team.num_agents for team in make_env(given).spec.teams] == sizes
    assert np.isfinite(run.metrics[-1]["loss/policy"])
    assert run.config.env.name == load_config(given).env.name == f"vmas_{run.config.env.id}"


def test_smax_has_the_librarys_masks_deaths_and_wins():
    pytest.importorskip("jaxmarl", reason="needs the smax extra")
    env = opened("env=smax", "env.id=3m", "env.num_envs=32")
    wins, lengths, saw_a_death = [], [], False
    for _ in range(60):
        seen = env.observe(0)
        assert (seen.alive == (seen.own[..., -10] > 0)).all(), "that feature is its own health"
        saw_a_death |= not seen.alive.all()
        attacks = seen.legal[..., 5:]
        result = env.step([TeamActions(np.where(attacks.any(axis=2), 5 + attacks.argmax(axis=2), 1)[..., None])])
        assert not result.teams[0].truncated.any()
        # All the enemy's health pays 1, and so does the win.
        assert ((result.ended.returns[:, 0] > 1.99) == (result.ended.score[:, 0] == 1)).all()
        wins, lengths = wins + result.ended.score[:, 0].tolist(), lengths + result.ended.length.tolist()
    assert saw_a_death
    assert 0 < np.mean(wins) < 1
    assert len(set(lengths)) > 1
