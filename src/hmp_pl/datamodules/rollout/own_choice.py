"""Lets an actor that has a distribution of its own choose its actions."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hmp_pl.datamodules.rollout.dice import Dice
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks
from hmp_pl.datamodules.rollout.slots import as_seen_by, call_actor
from hmp_pl.envs.legal import first_illegal, has_form, random_legal
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import RunFailure
from hmp_pl.tensors.records import Context
from hmp_pl.tensors.shapes import place, precision

_MARGIN = 2.0**-24  # keeps a draw off 0 and 1 in single precision


@torch.no_grad()
def own_choice(
    player: NetworkPlayer,
    spec: TeamSpec,
    observation: Observation[Tensor],
    context: Context,
    acting: Tensor,
    resonant: Tensor,
    dice: Dice,
    networks: Networks,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The actions [env, agent, head] and their log-probability, which are 0 outside `acting`, and any new memory."""
    actor: Any = player.actor
    home, device = acting.device, networks.device
    outputs, memory = call_actor(actor, observation, context, acting, networks)
    if not outputs.isfinite().all():
        raise RunFailure("the policy's output is not finite; try a lower algo.learning_rate")
    seen = as_seen_by(actor, observation).map(lambda block: block.to(device))
    with precision(device, mixed=networks.mixed_precision):
        distribution = actor.distribution(place(outputs, acting, acting.shape).to(device), seen, acting.to(device))
        greedy = (resonant | player.greedy).to(device)[..., None]
        if greedy.all():
            chosen = distribution.mode()
        else:
            chosen = distribution.sample(dice.actions.float().clamp(_MARGIN, 1 - _MARGIN).to(device))
            chosen = torch.where(greedy, distribution.mode(), chosen) if greedy.any() else chosen
        on_host = replace(spec.blank(0), legal=observation.legal.cpu().numpy(), alive=acting.cpu().numpy())
        actions = _checked(chosen.cpu().numpy(), on_host, spec, type(actor).__name__)
        if player.epsilon and dice.lapses is not None:
            lapses = dice.lapses.cpu().numpy()
            has_lapsed = (lapses[..., :1] < player.epsilon) & on_host.alive[..., None]
            actions = np.where(has_lapsed, random_legal(on_host.legal, spec, lapses[..., 1:]), actions)
        played = torch.from_numpy(actions)
        log_prob, _ = distribution.log_prob_and_entropy((played.float() if spec.ranges else played).to(device))
    return played.to(home), log_prob.to(home, torch.float32).where(acting, 0.0), memory


def _checked(actions: Array, observation: Observation[Array], spec: TeamSpec, name: str) -> Array:
    if not has_form(actions, spec, shape := (*observation.alive.shape, len(spec.heads))):
        kind, found = "numbers" if spec.ranges else "integers", f"{actions.dtype} of shape {actions.shape}"
        raise RunFailure(f"the distribution of {name} should give {kind} of shape {shape}, got {found}")
    actions = np.where(observation.alive[..., None], actions, 0).astype(spec.action_dtype)
    if ranges := spec.ranges:  # single precision may have rounded a bound outwards
        given = actions[..., ranges.heads]
        within = given.clip(ranges.low, ranges.high)
        actions[..., ranges.heads] = np.where(within.astype(np.float32) == given.astype(np.float32), within, given)
    if wrong := first_illegal(actions, observation, spec):
        raise RunFailure(f"the distribution of {name} gave agent {wrong[0]} {wrong[1]}")
    return actions
