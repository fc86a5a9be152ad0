"""Both published networks against the original code, with its weights."""

import numpy as np
import torch
from numpy.testing import assert_allclose

from hmp_pl.config.models import PublishedModelSettings
from hmp_pl.datamodules.rollout.lineups import Lineup
from hmp_pl.envs.observation import EMPTY_SLOT, Observation
from hmp_pl.importers.weights import load_policy
from hmp_pl.modules.networks.published.network import HeteNet, SharedTrunkNet
from hmp_pl.tensors.records import log_probs_by_head
from tests.helpers import team_spec
from tests.playing import make_context
from tests.reference.vectors import load_arrays

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
SETTINGS = PublishedModelSettings(name="published", width=24, warmup_updates=1)
CPU = torch.device("cpu")


def with_weights(network, file):
    load_policy(network, {name: torch.tensor(array) for name, array in load_arrays(file).items()})
    return network.requires_grad_(False)


def as_observation(arrays):
    """Upstream's dense slots as a table in which every slot has a row of its own."""
    dense = torch.tensor(arrays["obs"])
    hidden = dense.isnan().any(dim=-1)
    views = torch.arange(hidden[0].numel()).view(hidden[0].shape).where(~hidden, EMPTY_SLOT).short()
    legal = torch.tensor(arrays["avail_act"]).bool()
    return Observation(dense.nan_to_num().flatten(1, 2), views, None, None, legal, ~hidden[..., 0])


def check_policy(logits, observation, arrays):
    assert_allclose(logits, arrays["logits"], **CLOSE)
    (log_probs,) = log_probs_by_head(logits, observation.legal, [logits.shape[-1]])
    assert_allclose(log_probs.exp(), arrays["probs"], **CLOSE)
    assert_allclose(
        log_probs.gather(2, torch.tensor(arrays["eval_action"])[..., None]), arrays["eval_log_prob"], **CLOSE
    )
    return log_probs


def check_hete_net(network):
    arrays = load_arrays("hetenet_forward.npz")
    types = tuple(arrays["agent_type"].tolist())
    observation = as_observation(arrays)
    lineup = Lineup(
        torch.tensor(arrays["type_group"]), torch.tensor(arrays["slot_features"][arrays["type_group"]]), None
    )

    policy_id, logits = arrays["type_group"][:, types], torch.zeros(arrays["logits"].shape)
    for policy in np.unique(policy_id):
        acting = torch.tensor(policy_id == policy)
        logits[acting] = network.actor(observation, make_context(lineup.skill_seen_by(policy), types), acting)

    check_policy(logits, observation, arrays)
    assert_allclose(network.value(observation, make_context(lineup.skill, types)), arrays["value"][..., 0], **CLOSE)


def check_ppo_ma_network(network):
    arrays = load_arrays("ppo_ma_forward.npz")
    observation = as_observation(arrays)
    everyone = torch.ones_like(observation.alive)

    logits, value = network(observation, None, everyone)

    log_probs = check_policy(logits.view(arrays["logits"].shape), observation, arrays)
    assert log_probs.argmax(dim=-1).tolist() == arrays["greedy_action"].tolist()
    assert_allclose(value, arrays["value"][..., 0], **CLOSE)
    assert_allclose(network.value(observation, None), value, **CLOSE)
    assert_allclose(network.actor(observation, None, everyone), logits, **CLOSE)


def test_hete_net():
    check_hete_net(with_weights(HeteNet(team_spec(), SETTINGS), "hetenet_weights.npz"))


def test_ppo_ma_network():
    check_ppo_ma_network(with_weights(SharedTrunkNet(team_spec(), SETTINGS), "ppo_ma_weights.npz"))
