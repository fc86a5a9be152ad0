"""What IPPO and IQL need in order to learn from a team's reward."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hmp_pl.commands.composition import load_config
from hmp_pl.modules.algorithms.q_learning import learner as q_learning
from hmp_pl.modules.algorithms.replay import as_rows
from hmp_pl.modules.learner import learner_for
from tests.helpers import team_spec, tiny_config
from tests.modules.algorithms.test_advantages import rollout_of


class FromTheStart:
    def integers(self, _, size):
        return np.zeros(size, int)


@pytest.mark.parametrize(
    ("override", "errors"),
    [
        ("algo.mean_gain=1", [1 - 4, 1 - 6, 8 - 8]),
        ("algo.forward_gamma=0", [1 - 2, 1 - 2, 8 - 4]),
        ("algo.mean_gain=3", [5 - 4, 5 - 6, 8 - 8]),
    ],
)
def test_iql_by_hand(monkeypatch, override, errors):
    """The agent takes the first of two outputs, 1 and 3. It dies in the second step, and is then valued at 8.

    Rewards are 1, 2 and 4 and the discount is a half, so the returns are 4, 6 and 8, or 2, 2 and 4 if death ends them.
    """
    plain = "algo=iql", "algo.gamma=0.5", "algo.td_lambda=1", "algo.scale_rewards=false"
    learner, rollout = learner_for(tiny_config(*plain, override), team_spec()), rollout_of(alive=[1, 1, 0, 0])
    seen = replace(rollout.observation, alive=rollout.observation.alive.bool(), legal=torch.ones(4, 1, 1, 2).bool())
    learner.buffer[1] = as_rows(replace(rollout, observation=seen, actions=torch.zeros(3, 1, 1, 1).long()))
    monkeypatch.setattr(q_learning, "assess", lambda *_: (torch.tensor([[1.0, 3.0]] * 2), torch.full((4, 1), 8.0)))

    loss = learner.losses(learner.buffer.sample(1, 3, FromTheStart(), torch.tensor([0])))["td"]

    assert loss.item() == pytest.approx(0.5 * np.mean(np.square(errors)))


def test_a_local_critic_starts_as_its_gain_times_the_mean_of_its_outputs():
    spec = team_spec()
    critic = learner_for(tiny_config("algo=ippo", "algo.local_critic_gain=4"), spec).policy.critic
    seen = spec.blank(1).map(torch.tensor)
    seen.alive[:] = True
    critic.network.forward = lambda *_: torch.tensor([[1.0, 2.0]] * spec.num_agents)

    assert critic(seen, None).tolist() == [[6.0] * spec.num_agents]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("algo=ippo", (0, 4)),
        ("algo=iql", (0, 10)),
        ("algo=mappo", (None, 1)),
        ("algo=vdn", (None, 1)),
        ("experiment=ippo_paper", (None, 1)),
    ],
)
def test_only_our_own_independent_learners_take_the_battles_values(overrides, expected):
    algo = load_config(["env=uhmap_large_scale", overrides]).algo

    assert (algo.forward_gamma, algo.local_critic_gain if algo.kind == "ppo" else algo.mean_gain) == expected
