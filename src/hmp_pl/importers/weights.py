"""Loads an HMP `state_dict` into our published networks."""

from collections.abc import Mapping

from torch import Tensor, nn

from hmp_pl.errors import UserError
from hmp_pl.modules.networks.policy import Policy

Weights = Mapping[str, Tensor]

_ACTOR_SLOT, _CRITIC = "_nets_flat_placeholder_.", "_critic_central."
# Our names for the parts of an actor or a critic, and HMP's. Applied in order.
_THEIR_NAMES = {
    "trunk.normaliser.mean": "_batch_norm.mean",
    "trunk.normaliser.variance": "_batch_norm.var",
    "trunk.normaliser.lowest": "_batch_norm.min",
    "trunk.normaliser.highest": "_batch_norm.max",
    "trunk.normaliser.count": "_batch_norm.n_sample",
    "trunk.normaliser.is_flag": "_batch_norm.one_hot_filter",
    "trunk.encoder.": "obs_encoder.",
    "trunk.attention.": "attention_layer.",
    "hyper_network.weight": "hyper_net.hyper_w",
    "hyper_network.bias": "hyper_net.hyper_b",
    "head.encoder.": "ct_encoder.",
    "head.attention.": "ct_attention_layer.",
    "head.output.": "get_value.",
    "head.": "policy_head.",
    ".query": ".W_query",
    ".key": ".W_key",
    ".value": ".W_val",
}
_NOT_SAVED = "normaliser.num_updates"  # HMP, too, starts it again from 0
_NOT_NEEDED = ("update_cnt", "_batch_norm.var_fix")  # a counter, and a value that we derive


def is_hete_net(weights: Weights) -> bool:
    return any(name.startswith(_ACTOR_SLOT) for name in weights)


def frozen_slots(weights: Weights) -> list[int]:
    """The league's actors in a HeteNet. Slot 0 is the frontier."""
    numbers = {name.split(".")[1] for name in weights if name.startswith(_ACTOR_SLOT)}
    return [slot for slot in range(1, len(numbers)) if str(slot) in numbers]


def _their_name(name: str) -> str:
    for ours, theirs in _THEIR_NAMES.items():
        name = name.replace(ours, theirs)
    return name


def _load(module: nn.Module, weights: Weights, prefix: str, our_prefix: str = "") -> set[str]:
    """Fill `module` from the tensors under `prefix`, and return their names."""
    state, used = module.state_dict(), {prefix + name for name in _NOT_NEEDED}
    for ours, target in state.items():
        if ours.endswith(_NOT_SAVED):
            continue
        name = prefix + _their_name(our_prefix + ours)
        if name not in weights:
            raise UserError(f"it has no tensor {name}, so it is neither HMP's HeteNet nor its ppo_ma network")
        tensor, shape = weights[name], list(target.shape) or [1]
        if list(tensor.shape) != shape:
            raise UserError(f"its {name} has shape {list(tensor.shape)}, where {shape} is needed{_cause(name)}")
        may_be_infinite = name.endswith((".min", ".max"))
        if (tensor.isnan() if may_be_infinite else ~tensor.isfinite()).any():
            raise UserError(f"its {name} is not finite; the run had diverged, so try an earlier checkpoint")
        state[ours] = tensor.reshape(target.shape)
        used.add(name)
    module.load_state_dict(state)
    return used


def _cause(name: str) -> str:
    """Tensors are checked in order, so the first that differs tells which size does."""
    causes = {
        "_batch_norm.": "the features of an entity",
        "obs_encoder.": "the width (net_hdim)",
        "hyper_w1.0.": "the number of unit types",
        "hyper_w1.2.": "the number of observation slots",
        "policy_head.0.": "the number of observation slots",
        "policy_head.": "the number of actions, which in a battle is 9 plus the number of enemies",
    }
    return next((f": they differ in {cause}" for part, cause in causes.items() if part in name), "")


def load_actor_slot(actor: nn.Module, weights: Weights, slot: int) -> set[str]:
    return _load(actor, weights, f"{_ACTOR_SLOT}{slot}.")


def load_policy(policy: Policy, weights: Weights) -> None:
    """`policy` is a `HeteNet` or a `SharedTrunkNet`, whichever the weights are for."""
    if is_hete_net(weights):
        used = load_actor_slot(policy.actor, weights, 0) | _load(policy.critic, weights, _CRITIC)
        league = tuple(f"{_ACTOR_SLOT}{slot}." for slot in frozen_slots(weights))
        used |= {name for name in weights if name.startswith(league)}
    else:
        used = _load(policy.actor, weights, "") | _load(policy.critic, weights, "", "head.")
    if extra := sorted(weights.keys() - used):
        raise UserError(f"it has a tensor {extra[0]!r:.100} that HMP's published networks lack; was the code changed?")
