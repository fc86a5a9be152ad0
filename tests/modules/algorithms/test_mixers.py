import itertools

import numpy as np
import pytest
import torch
from torch import nn

from hmp_pl.api import TeamActions, make_env, train
from hmp_pl.modules.algorithms.q_learning.mixers import MIXERS, AgentValues
from tests.helpers import differences, resume, tiny_config, training_state
from tests.helpers import train as train_tiny
from tests.modules.specs import make_spec, numbered


def mixer_for(name, agents, seed=0):
    torch.manual_seed(seed)
    spec = make_spec(numbered(3), own=1)
    spec = type(spec)(**vars(spec) | {"agent_types": (0,) * agents})
    return MIXERS[name](spec, tiny_config("algo=iql", "algo.mixer_width=2", "algo.hyper_width=4").algo)


def fix_output(network, values):
    layer = network[-1] if isinstance(network, nn.Sequential) else network
    layer.weight.data.zero_()
    layer.bias.data[:] = torch.tensor(values)


HAND = AgentValues(torch.tensor([[1.0, -2.0]]), torch.tensor([[1.0, 3.0]]), torch.tensor([[0, 1]]))


def test_vdn_adds_the_values():
    assert mixer_for("vdn", 2).mix(HAND, None).item() == -1


def test_qmix_matches_a_hand_worked_value():
    mixer = mixer_for("qmix", 2)
    fix_output(mixer.first_weights, [3.0, -1.0, -0.5, 1.0])
    fix_output(mixer.first_bias, [1.0, 0.0])
    fix_output(mixer.second_weights, [-2.0, 1.0])
    fix_output(mixer.second_bias, [0.5])
    # The hidden layer is elu(3 - 1 + 1) and elu(1 - 2).
    assert mixer.mix(HAND, torch.ones(1, 4)).item() == pytest.approx(2 * 3 + np.expm1(-1) + 0.5)


def test_qplex_matches_a_hand_worked_value():
    mixer = mixer_for("qplex", 2)
    fix_output(mixer.gains, [-2.0, 0.5])
    fix_output(mixer.offsets, [1.0, 0.0])
    fix_output(mixer.keys, [1.0, -2.0, 4.0, 5.0])
    for gate in (mixer.by_state, mixer.by_action):
        fix_output(gate, [0.0] * 8)
    # The best values become 3 and 1.5. The second agent's regret of 2.5 counts (1 + 2 + 4 + 5) / 4 times.
    assert mixer.mix(HAND, torch.ones(1, 4)).item() == pytest.approx(3 + 1.5 - 3 * 2.5)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", MIXERS)
def test_the_agents_best_actions_are_the_teams_and_only_qplex_may_fall_as_a_value_rises(name, seed):
    mixer = mixer_for(name, 3, seed)
    for weights in mixer.parameters():
        weights.data.normal_()
    action_values, joint = torch.randn(3, 3), torch.tensor(list(itertools.product(range(3), repeat=3)))
    values = action_values[range(3), joint].requires_grad_()

    total = mixer.mix(
        AgentValues(values, action_values.amax(dim=1).expand(27, -1), joint), torch.randn(4).expand(27, -1)
    )

    greedy = (joint == action_values.argmax(dim=1)).all(dim=1)
    assert total[greedy].item() >= total.max().item() - 1e-5
    assert name == "qplex" or (torch.autograd.grad(total.sum(), values)[0] >= 0).all()


@pytest.mark.parametrize(("algo", "expected"), [("vdn", 7), ("qmix", 8), ("qplex", 8)])
def test_the_two_step_game_gets_its_published_answer(tmp_path, algo, expected):
    result = train(["env=two_step", f"algo={algo}", "threads=1", "logger=none", f"run_dir={tmp_path}"])
    assert result.scores["eval/return"] == expected


@pytest.mark.parametrize("name", ["qmix", "qplex"])
def test_a_mixer_learns_on_a_battle(tmp_path, name):
    before = training_state(train_tiny(tmp_path, f"algo={name}", "max_updates=1"))
    resume(tmp_path, max_updates=2)
    assert any(".mixer.encoder." in path for path in differences(before, training_state(tmp_path)))


@pytest.mark.parametrize(("dissenters", "expected"), [(0, 5), (1, 7), (2, 5 + 2 * 38 / 39)])
def test_the_math_game_pays_most_when_one_agent_breaks_ranks(dissenters, expected):
    env = make_env(["env=math_game", "env.num_envs=4000"])
    env.reset(0)
    for stage, action in enumerate([0, 5, 6, 7, 8, 1, 0]):
        actions = np.full((4000, 40, 1), action)
        actions[:, : dissenters * (stage >= 5)] = 9
        ended = env.step([TeamActions(actions)]).ended
    assert ended.returns.mean() == pytest.approx(expected, abs=0.1)
