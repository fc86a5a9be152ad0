import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from hmp_pl import api
from hmp_pl.api import Context, Rollout, TeamActions, UserError, evaluate, evaluation_seed, load_policy
from hmp_pl.commands.composition import load_config
from hmp_pl.datamodules.rollout import dice
from hmp_pl.envs.diagnostic.games import GAMES
from hmp_pl.envs.protocol import ActionHead, TeamSpec
from hmp_pl.modules.algorithms.off_policy.masac import squashed
from hmp_pl.modules.learner import learner_for
from tests.helpers import differences, load, training_state

QUIET = ["logger=none", "threads=1", "trainer.progress_bar=false"]
BATTLE = "env.num_envs=8 env.max_steps=24 evaluation.episodes=4 evaluation.sampled_episodes=0"


def trained(folder, overrides):
    return api.train([*QUIET, *overrides.split(), f"run_dir={folder}"])


def two_agents(*heads):
    return TeamSpec((0, 0), ("agent",), 0, 0, 0, 1, 0, heads)


def built(overrides, spec):
    return learner_for(load_config(["model=general", *overrides.split()]), spec)


def one_world(spec, own, actions, reward, terminated):
    """`own` is [time + 1, agent], and the others [time, agent]."""
    seen = spec.blank(len(own), 1).map(torch.from_numpy)
    seen = replace(seen, own=torch.tensor(own).float()[:, None, :, None], alive=~seen.alive)
    skill, reward = torch.ones(len(own), 1, 1), torch.tensor(reward).float()[:, None]
    no = torch.zeros_like(reward, dtype=torch.bool)
    ends = torch.tensor(terminated)[:, None, None].expand_as(no)
    context, actions = Context.of(skill, torch.tensor([0, 0])), torch.tensor(actions)[:, None, :, None]
    return Rollout(seen, context, skill, actions, 0 * reward, reward, ends, no, ~no, no[..., 0], {}, False)


class Scaled(nn.Module):
    """Its outputs are what the agent sees times `factors`, plus `offsets`."""

    def __init__(self, factors, offsets=0.0):
        super().__init__()
        self.factors, self.offsets = nn.Parameter(torch.tensor(factors)), torch.tensor(offsets)

    def forward(self, observation, context, acting):
        return observation.own[acting] * self.factors + self.offsets


@pytest.mark.parametrize(
    ("mixer", "returns", "errors"),
    [
        # The greedy values are 2 x (3 + 4) = 14 after the first step, so G = 2 + 0.5 x (0.75 x 14 + 0.25 x 6).
        ("vdn", [[8, 8], [6, 6]], [5 - 8, 10 - 6]),
        ("null", [[1 + 0.5 * (4.5 + 1), 3 + 0.5 * (6 + 2)], [4, 8]], [1 - 3.75, 4 - 7, 6 - 4, 4 - 8]),
    ],
)
def test_pqn_by_hand(mixer, returns, errors):
    spec = two_agents(ActionHead.numbered(2))
    learner = built(f"algo=pqn algo.mixer={mixer} algo.gamma=0.5 algo.td_lambda=0.25 algo.scale_rewards=false", spec)
    learner.policy.actor = Scaled([1.0, 2.0])

    learner.take_in(one_world(spec, [[1, 2], [3, 4], [9, 9]], [[0, 1], [1, 0]], [[1, 3], [4, 8]], [False, True]))

    assert learner.batch.returns.tolist() == returns
    assert learner.losses(learner.batch)["td"].item() == pytest.approx(0.5 * np.mean(np.square(errors)))


class Sums(nn.Module):
    """Agent 0's value is the sum of the actions, and agent 1's twice that. Each further critic adds 1."""

    def __init__(self, count):
        super().__init__()
        self.count = count

    def forward(self, situation, actions, learns=True):
        return actions.sum(dim=(1, 2))[:, None] * torch.tensor([1, 2]) + torch.arange(self.count)[:, None, None]


def off_policy_terms(overrides, *, terminated=False):
    """The means are 0 and then 1, on a range from 0 to 4. The actions taken are 0.5 and -1 in its units."""
    spec = two_agents(ActionHead.continuous("x", 0, 4))
    learner = built(f"{overrides} algo.gamma=0.5", spec)
    learner.policy.actor, learner.target_actor = Scaled([1.0, 0.0]), Scaled([2.0, 0.0])
    learner.critics = learner.target_critics = Sums(learner.num_critics)
    learner.take_in(one_world(spec, [[0, 0], [1, 1]], [[3.0, 0.0]], [[1, 2]], [terminated]))
    return learner, learner.losses(learner.buffer.sample(16, 1, np.random.default_rng(0), torch.tensor([0, 0])))


@pytest.mark.parametrize("terminated", [False, True])
def test_maddpg_by_hand(terminated):
    _, terms = off_policy_terms("algo=maddpg", terminated=terminated)

    future = 0 if terminated else 0.5 * 2 * math.tanh(2)
    assert terms["td"].item() == pytest.approx(0.5 * np.mean(np.square([-0.5 - 1 - future, -1 - 2 - 2 * future])))
    assert terms["policy"].item() == pytest.approx(-np.mean([0 - 1, 2 * (0.5 + 0)])), "the others act as they did"


def test_masac_by_hand(monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    learner, terms = off_policy_terms("algo=masac algo.temperature=0.5")

    peak = -0.5 * math.log(2 * math.pi)
    soft = [2 * math.tanh(1) * factor - 0.5 * (peak - math.log(1 - math.tanh(1) ** 2)) for factor in (1, 2)]
    errors = np.array([-0.5, -1]) - (np.array([1, 2]) + 0.5 * np.array(soft))
    assert terms["td"].item() == pytest.approx(0.5 * np.mean(errors**2 + (errors + 1) ** 2), rel=1e-5)
    assert terms["policy"].item() == pytest.approx(0.5 * peak)
    assert terms["temperature"].item() == pytest.approx(math.log(0.5) * (1 - peak))
    assert torch.autograd.grad(terms["temperature"], learner.log_temperature)[0] > 0, "so too much entropy lowers it"


def test_the_squashed_density_is_torchs():
    mean, log_spread, noise = torch.randn(3, 5, 2, 3, generator=torch.Generator().manual_seed(0)).double() / 2
    actions, log_density = squashed(mean, log_spread, noise, torch.ones(5, 2, 3, dtype=torch.bool))
    kinds = torch.distributions
    theirs = kinds.TransformedDistribution(kinds.Normal(mean, log_spread.exp()), kinds.TanhTransform())
    torch.testing.assert_close(log_density, theirs.log_prob(actions).sum(dim=2))


@pytest.mark.parametrize("algo", ["masac", "maddpg"])
def test_an_actors_loss_leaves_the_critics_alone(algo):
    spec = two_agents(ActionHead.continuous("x", 0, 4))
    learner = built(f"algo={algo}", spec)
    learner.take_in(one_world(spec, [[0, 1], [1, 1]], [[3.0, 0.0]], [[1, 2]], [False]))
    learner.losses(learner.buffer.sample(8, 1, np.random.default_rng(0), torch.tensor([0, 0])))["policy"].backward()
    assert {name.split(".")[0] for name, one in learner.named_parameters() if one.grad is not None} == {"policy"}


@pytest.mark.parametrize("blocks", [1, 2])
@torch.no_grad()
def test_mat_samples_the_joint_distribution_that_it_learns(blocks):
    spec = replace(two_agents(ActionHead.numbered(3)), agent_types=(0, 0, 0))
    actor = built(f"algo=mat algo.blocks={blocks} algo.attention_heads=2 model.width=8", spec).actor
    generator = torch.Generator().manual_seed(0)
    for weights in actor.parameters():
        weights.add_(torch.randn(weights.shape, generator=generator), alpha=0.7)
    joint = torch.tensor(list(itertools.product(range(3), range(3), range(2))))[..., None]

    def distribution(count):
        seen = spec.blank(count).map(torch.from_numpy)
        seen.alive[:], seen.legal[:, 2, 2] = True, False
        outputs = actor(seen, Context.of(torch.ones(count, 1), torch.tensor([0, 0, 0])), seen.alive)
        return actor.distribution(outputs.unflatten(0, (count, 3)), seen, seen.alive)

    chances = distribution(18).log_prob_and_entropy(joint)[0].sum(dim=1).exp()
    drawn = distribution(6000).sample(torch.rand(6000, 3, 1, generator=generator))

    assert chances.sum().item() == pytest.approx(1, abs=1e-5)
    torch.testing.assert_close(
        (drawn[:, None] == joint).all(dim=2).float().mean(dim=0)[:, 0], chances, atol=0.02, rtol=0
    )
    assert torch.linalg.matrix_rank(chances.view(3, 6), atol=1e-4) > 1, "the later agents depend on the first"


@pytest.mark.parametrize("pointers", [True, False])
@torch.no_grad()
def test_mat_aims_at_an_entity_in_whichever_slot_it_is(pointers):
    spec = TeamSpec((0, 0), ("agent",), 3, 2, 3, 1, 0, (ActionHead.numbered(3, points_at="slots"),))
    actor = built(f"algo=mat algo.pointers={pointers} model.width=8", spec).actor
    generator = torch.Generator().manual_seed(0)
    for weights in actor.parameters():
        weights.add_(torch.randn(weights.shape, generator=generator), alpha=0.5)
    nn.init.zeros_(actor.choices[0].weight), nn.init.zeros_(actor.choices[0].bias)  # these like a slot for its number
    seen = spec.blank(6).map(torch.from_numpy)
    seen.alive[:], seen.entities[:] = True, torch.randn(3, 2, generator=generator)
    seen.views[:] = torch.tensor(list(itertools.permutations(range(3))))[:, None]

    outputs = actor(seen, Context.of(torch.ones(6, 1), torch.tensor([0, 0])), seen.alive)
    distribution = actor.distribution(outputs.unflatten(0, (6, 2)), seen, seen.alive)
    slots = distribution.mode()
    chances = distribution.log_prob_and_entropy(slots)[0].exp()

    assert len(seen.views.gather(2, slots).unique(dim=0)) == (1 if pointers else 3)
    assert (chances > 0.34).all() == pointers


def test_the_agreement_game_by_hand():
    actions = np.array([[0, 0, 0], [0, 0, 0], [1, 1, 1], [1, 1, 2]])
    reward, guard = GAMES["agreement"].play(np.array([0, 1, 1, 1]), actions, np.zeros(4))
    assert (reward.tolist(), guard.tolist()) == ([1, 0, 1, 0], [1, 1, 2, 2])


def test_mat_agrees_as_independent_actors_cannot_and_load_policy_plays_the_same(tmp_path):
    run = trained(tmp_path, "env=agreement horizon_env_steps=30720 evaluation.sampled_episodes=0")
    score = evaluate(run.folder, sample=True, episodes=64)["mean_return"]

    env = (policy := load_policy(run.folder)).make_env(64)
    env.reset(evaluation_seed(0))
    results = [env.step([TeamActions(policy.act(env.observe(0), sample=True))]) for _ in range(8)]

    assert results[-1].ended.returns.mean() == score > 3
    assert run.metrics[1]["loss/kl"] < 0.01, "it learns from the probabilities with which it played"
    with pytest.raises(UserError, match="distribution of its own"):
        policy.probabilities(env.observe(0))


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    file = tmp_path_factory.mktemp("episodes") / "expert.npz"
    evaluate("pretrained", episodes=4, save_episodes=file)
    return file


@pytest.mark.parametrize(
    "overrides",
    [
        "algo=pqn",
        "algo=pqn model=recurrent",
        "algo=mat model.width=16 algo.minibatches=2 opponent=self_play opponent.epsilon=0.1 league=teammates",
        "algo=bc algo.episodes={} algo.gradient_steps=2 model=general",
    ],
)
def test_a_resume_is_exact(overrides, episodes, tmp_path):
    given = f"{BATTLE} rollout.steps=16 horizon_env_steps=512 resume=auto {overrides.format(episodes)}"
    env_steps = trained(tmp_path / "whole", given).env_steps
    assert trained(tmp_path / "parts", f"{given} max_updates=2").env_steps < env_steps
    trained(tmp_path / "parts", f"{given} max_updates=4")
    whole, parts = (training_state(tmp_path / name) for name in ("whole", "parts"))
    assert differences(*({key: one[key] for key in ("state_dict", "optimizer_states")} for one in (whole, parts))) == []


class Aim:
    """Every episode is the same single step, so a resume loses nothing by restarting it."""

    actions = ((-1, 1),)

    def __init__(self, num_envs, device):
        self.seen = {"observation": torch.eye(2).repeat(num_envs, 1, 1)}

    def reset(self, worlds, seeds):
        return self.seen

    def step(self, actions):
        return self.seen | {"reward": -(actions[..., 0] - 0.5).square(), "terminated": torch.ones(len(actions)) > 0}


@pytest.mark.parametrize("algo", ["masac", "maddpg"])
def test_a_resume_with_continuous_actions_is_exact(algo, tmp_path, monkeypatch):
    # Where the worlds cannot be saved, a resume rolls new dice for the actions. The learner's own draws must go on.
    monkeypatch.setattr(dice, "uniform", lambda keys, count: torch.full((*keys.shape, count), 0.3))
    api.register_env("aim", Aim)
    given = f"env=batched env.id=aim env.num_envs=4 algo={algo} algo.gradient_steps=2 algo.start_env_steps=0"
    for name, updates in (("whole", 4), ("parts", 2), ("parts", 4)):
        trained(tmp_path / name, f"{given} rollout.steps=8 evaluation.episodes=1 resume=auto max_updates={updates}")
    whole, parts = (training_state(tmp_path / name) for name in ("whole", "parts"))
    assert differences(*({key: one[key] for key in ("state_dict", "optimizer_states")} for one in (whole, parts))) == []


def test_bc_by_hand(tmp_path):
    evaluate("random", env="two_step", episodes=6, save_episodes=tmp_path / "random.npz")
    saved = np.load(tmp_path / "random.npz")
    config = load_config(["env=two_step", "algo=bc", "algo.gamma=0.5", f"algo.episodes={tmp_path / 'random.npz'}"])
    learner = learner_for(config, api.make_env(["env=two_step"]).spec.teams[0])
    learner.before_training()
    learner.policy.assess = lambda batch: (torch.tensor([[1.0, 3.0]]).log().expand(24, 2), torch.ones(12, 2), None)

    terms = learner.losses(learner._steps)

    returns = saved["rewards"][1::2, 0]
    assert terms["cloning"].item() == pytest.approx(-np.log(np.where(saved["actions"], 0.75, 0.25)).mean())
    assert terms["value"].item() == pytest.approx(0.5 * np.mean((np.append(returns, returns / 2) - 1) ** 2))


def test_init_from_carries_a_clone_into_ppo(episodes, tmp_path):
    clone = trained(tmp_path / "bc", f"{BATTLE} algo=bc algo.episodes={episodes} algo.gradient_steps=12 max_updates=2")
    trained(tmp_path / "rl", f"{BATTLE} algo=ppo_ma init_from={clone.folder} algo.learning_rate=1e-9 max_updates=1")
    assert clone.metrics[1]["loss/cloning"] < clone.metrics[0]["loss/cloning"]
    torch.testing.assert_close(load(tmp_path / "rl")["state_dict"], load(clone.folder, "best.ckpt")["state_dict"])


def test_a_resume_finds_a_relative_file_from_any_folder_and_follows_one_that_moved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evaluate("random", env="two_step", episodes=2, save_episodes="own.npz")
    small = "env=two_step env.num_envs=4 rollout.steps=2 evaluation.episodes=2 algo=bc algo.gradient_steps=1"
    trained(run := tmp_path / "run", f"{small} algo.episodes=own.npz max_updates=1")
    monkeypatch.chdir(run)

    assert api.train([f"resume={run}", "max_updates=2"]).env_steps == 16
    with pytest.raises(UserError, match="a resume cannot change that"):
        api.train([f"resume={run}", "algo.episodes=own.npz"])
    (tmp_path / "own.npz").rename("own.npz")
    assert api.train([f"resume={run}", "algo.episodes=own.npz", "max_updates=3"]).env_steps == 24


def edited(source, target, **changes):
    with np.load(source) as saved:
        np.savez(target, **{name: changes.get(name, np.asarray)(array) for name, array in saved.items()})


@pytest.mark.parametrize(
    ("make", "overrides", "message"),
    [
        (lambda source, file: None, "", "cannot read .*No such file"),
        (lambda source, file: file.write_text("step,action"), "", "is damaged, or is no file of"),
        (lambda source, file: file.write_bytes(source.read_bytes()[:5000]), "", "is damaged"),
        (lambda source, file: edited(source, file, own=lambda one: one.astype(object)), "", "is damaged"),
        (lambda source, file: edited(source, file, actions=lambda one: one + 99), "", "agent 0 takes the action"),
        (lambda source, file: edited(source, file, views=lambda one: one + 99), "", "names rows that"),
        (edited, "env=uhmap_huge", "does not fit this team"),
        (edited, "model=recurrent", "without a memory"),
        (edited, "algo.episodes=null", "needs algo.episodes=FILE.npz"),
    ],
)
def test_bc_refuses_a_bad_file_before_it_writes(make, overrides, message, episodes, tmp_path):
    make(episodes, file := tmp_path / "given.npz")
    with pytest.raises(UserError, match=message):
        trained(tmp_path / "run", f"{BATTLE} algo=bc algo.episodes={file} max_updates=1 {overrides}")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo=masac", "all continuous and bounded"),
        ("env=pendulum algo=maddpg model=recurrent", "without a memory"),
        ("env=pendulum algo=pqn", "actions are continuous"),
        ("algo=mat model=relative", "builds on model=general"),
        ("algo=mat algo.attention_heads=3", "must divide"),
        ("algo=mat algo.sharing=type", "come apart"),
        ("algo=mat algo.resonance.enabled=true", "distribution of its own"),
        ("algo=mat init_from=pretrained", "holds another network"),
    ],
)
def test_what_does_not_suit_is_refused(overrides, message, tmp_path):
    with pytest.raises(UserError, match=message):
        trained(tmp_path / "run", f"env.num_envs=4 max_updates=1 {overrides}")


@pytest.mark.parametrize("algo", ["masac", "maddpg"])
def test_a_resume_keeps_the_buffer_and_the_run_plays(algo, tmp_path):
    given = f"env=pendulum algo={algo} algo.gradient_steps=2 algo.start_env_steps=0 env.num_envs=2 rollout.steps=8"
    trained(tmp_path, f"{given} evaluation.episodes=1 env.max_steps=20 max_updates=2")
    run = api.train([f"resume={tmp_path}", "max_updates=3"])
    assert [row["buffer/env_steps"] for row in run.metrics] == [18, 36, 54]
    greedy, sampled = (evaluate(tmp_path, episodes=2, sample=sample)["mean_return"] for sample in (False, True))
    assert greedy != sampled
    with pytest.raises(UserError, match="only one of them takes the tanh"):
        trained(tmp_path / "plain", f"env=pendulum algo=mappo init_from={tmp_path} max_updates=1")
