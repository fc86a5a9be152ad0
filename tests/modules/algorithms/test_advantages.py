"""Returns on a hand-made segment, also for what native battles lack: truncation, and returns that end at death."""

import numpy as np
import pytest
import torch

from hmp_pl.datamodules.rollout.collector import Segment
from hmp_pl.envs.observation import Observation
from hmp_pl.modules.algorithms.ppo import advantages
from hmp_pl.modules.algorithms.ppo.advantages import standardise, type_weights
from hmp_pl.modules.learner import learner_for
from tests import playing
from tests.helpers import team_spec, tiny_config


def observation(values, alive):
    state = np.float32(values)[..., None]
    return Observation(state, state, state, state, state, np.array(alive)[..., None])


def rollout_of(*, alive=(True,) * 4, terminated=(), truncated=(), policy=0, outlives=True):
    """One agent for three steps: rewards 1, 2 and 4, values 10, 20, 30 and 40, and a final value of 100."""

    def column(values, dtype):
        return np.array(values, dtype).reshape(3, 1, 1)

    segment = Segment(
        observation=observation([[10], [20], [30], [40]], [[flag] for flag in alive]),
        skill=np.ones((4, 1, 1), np.float32),
        policy_of_type=np.full((4, 1, 1), policy),
        resonant=np.zeros((3, 1), bool),
        actions=column([0] * 3, np.int64),
        log_prob=column([0] * 3, np.float32),
        reward=column([1, 2, 4], np.float32),
        terminated=column([step in terminated for step in range(3)], bool),
        truncated=column([step in truncated for step in range(3)], bool),
        final_observations={step: observation([100], [True]) for step in truncated},
        **dict.fromkeys(("other_rewards", "ended", "results", "opponent", "opponent_was_greedy"), np.zeros((3, 1))),
    )
    return playing.rollout_of(segment.map(torch.from_numpy), [0], outlives)


def batch_of(forward_gamma="null", **case):
    learner = learner_for(
        tiny_config("algo.gamma=0.5", "algo.gae_lambda=1", f"algo.forward_gamma={forward_gamma}"), team_spec()
    )
    learner.value = lambda observation, context: observation.state
    learner.take_in(rollout_of(**case))
    return learner.batch


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param({}, [8, 14, 24], id="the segment's end bootstraps"),
        pytest.param({"terminated": [1]}, [2, 2, 24], id="a true end does not"),
        pytest.param({"truncated": [1]}, [27, 52, 24], id="a cut bootstraps from the final observation"),
        pytest.param({"alive": [True, False, False, False], "forward_gamma": 0.25}, [2.375, 5.5, 14], id="while dead"),
    ],
)
def test_returns(case, expected):
    assert batch_of(**case).returns.flatten().tolist() == expected


@pytest.mark.parametrize("outlives", [True, False])
def test_the_critic_values_the_dead_only_where_returns_outlive_them(outlives):
    batch = batch_of(alive=[True, False, True, True], outlives=outlives)
    assert batch.learning.flatten().tolist() == [True, False, True]
    assert batch.valued.flatten().tolist() == [True, outlives, True]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param({"alive": [True, True, True, False]}, [3, 2, 1], id="counts down to a death"),
        pytest.param({}, [np.inf] * 3, id="no death in sight"),
        pytest.param({"alive": [True, True, True, False], "truncated": [0]}, [np.inf, 2, 1], id="not across episodes"),
        pytest.param({"terminated": [1], "outlives": False}, [2, 1, np.inf], id="a slot that is refilled at once"),
        pytest.param({"alive": [True, True, False, True], "terminated": [1]}, [np.inf] * 3, id="a late spawn"),
    ],
)
def test_steps_to_live(case, expected):
    assert batch_of(**case).steps_to_live.flatten().tolist() == expected


@pytest.mark.parametrize(("priority", "rare", "common"), [(0, 1, 1), (0.5, 5 / 3, 5 / 6), (1, 2.5, 0.625)])
def test_type_weights_favour_the_rare_and_average_one(priority, rare, common):
    learning = torch.tensor([[True, True, True, False], [False, True, True, False]])  # 1, 4 and 0 samples of the types

    weights = type_weights(learning, torch.tensor([0, 1, 1, 2]), priority)

    assert weights[:3].tolist() == pytest.approx([rare, common, common])
    assert weights.isfinite().all()


def test_a_team_that_is_all_frozen_is_not_valued():
    batch = batch_of(policy=3)
    assert not batch.learning.any()
    assert not batch.valued.any()


def test_advantages_are_scaled_by_the_learning_samples_alone():
    advantages = torch.tensor([1.0, 3.0, 1000.0])
    assert standardise(advantages, torch.tensor([True, True, False]))[:2].tolist() == pytest.approx([-1, 1], abs=1e-4)
    assert standardise(advantages, torch.tensor([True, False, False])).tolist() == [0, 0, 0]


def test_threads_change_no_bit_of_the_standardised_advantages():
    def standardised(threads):
        torch.set_num_threads(threads)
        drawn = torch.randn(8, 50_000, generator=torch.Generator().manual_seed(0))
        return torch.stack([advantages.standardise(one, one > -2) for one in drawn])

    assert standardised(3).equal(standardised(1))
