"""Tries a plugin's algorithm or network on one throw-away update, so that a mistake is named before training starts."""

import itertools
from contextlib import closing
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from hmp_pl.callbacks.base import say
from hmp_pl.config import Config
from hmp_pl.envs.catalogue import open_env, without_servers
from hmp_pl.envs.protocol import Env
from hmp_pl.errors import UserError
from hmp_pl.league.settings import PoolSettings
from hmp_pl.modules.learner import Learner
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.runs.checkpoint import require_plain
from hmp_pl.runs.folder import RunFolder
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, Exploration, Rollout, logits_and_memory, memory_size
from hmp_pl.training.assembly import build_job

_WEIGHT_NOISE = 0.05
_TOLERANCE = 2e-3  # of a log-probability, and well above rounding
_MOST_ENV_STEPS = 256


def _require_shape(found: Any, wanted: tuple[int, ...], what: str, axes: str) -> None:
    if not isinstance(found, Tensor) or found.shape != wanted:
        got = f"shape {list(found.shape)}" if isinstance(found, Tensor) else f"a {type(found).__name__}"
        raise UserError(f"{what} should be a tensor of shape [{axes}] = {list(wanted)}, got {got}")


def _width(learner: Learner, outputs: Any) -> int:
    """An actor with a distribution of its own chooses how many outputs it has."""
    is_free = has_own_distribution(learner.actor) and isinstance(outputs, Tensor) and outputs.dim() == 2
    return outputs.shape[1] if is_free else sum(learner.spec.head_sizes)


@torch.no_grad()
def _check_networks(learner: Learner, env: Env) -> None:
    spec, actor, name = learner.spec, learner.actor, type(learner.policy).__name__
    observation = env.observe(learner.team).map(torch.tensor)
    if size := memory_size(actor):
        observation = replace(observation, memory=torch.zeros(*observation.alive.shape, size))
    context = Context.of(torch.ones(env.num_envs, spec.num_types), torch.tensor(spec.agent_types))
    acting = observation.to_act.clone()
    acting[0, 0] = False  # so that an actor which ignores the mask shows
    if not acting.any():
        return
    outputs = actor(observation, context, acting)
    wanted = int(acting.sum()), _width(learner, outputs)
    _require_shape(outputs, wanted, f"the logits of {name}'s actor", "acting agent, action")
    if size:
        if not hasattr(actor, "step"):
            raise UserError(f"{name}'s actor has a memory_size, and so needs a method step()")
        memory = actor.step(observation, context, acting)[1]  # type: ignore[operator]
        _require_shape(memory, (wanted[0], size), f"the memory of {name}'s actor", "acting agent, memory_size")
    if learner.value:
        if not hasattr(learner.policy, "critic") and type(learner.policy).value is Policy.value:
            raise UserError(f"{name} has no critic, and algo={learner.settings.name} needs one")
        _require_shape(
            learner.policy.value(observation, context), acting.shape, f"the values of {name}'s critic", "env, agent"
        )


@torch.no_grad()
def _unsettle(policy: Policy) -> None:
    """A new network's logits are all near 0, which would hide a difference between two ways of computing them."""
    generator = torch.Generator().manual_seed(0)
    for weights in policy.parameters():
        if weights.requires_grad:
            weights.add_(torch.randn(weights.shape, generator=generator), alpha=_WEIGHT_NOISE)


@torch.no_grad()
def _disagreement(learner: Learner, rollout: Rollout) -> str | None:
    """Says how the policy that learns differs from the one that played, if it does before any gradient step."""
    policy = learner.policy
    batch = rollout.batch(advantage=rollout.reward, returns=rollout.reward, sequence_steps=policy.sequence_steps)
    runs = torch.arange(len(batch)).view(-1, batch.sequence_steps)
    batch = batch.select(runs[:: max(1, len(batch) // _MOST_ENV_STEPS)].flatten())
    if not batch.learning.any():
        return None
    if learner.on_policy:
        played = batch.of_learning(batch.log_prob)
    else:  # it may explore as it likes, so only the network is held to agree with itself
        inputs = batch.observation, batch.context, batch.learning
        logits, again = (logits_and_memory(policy.actor, *inputs)[0] for _ in range(2))
        if not torch.allclose(logits, again):  # a noisy network has no one answer
            return None
        played = learner.log_prob_and_entropy(logits, batch)[0]
    assessed = policy.assess(batch)[0] if learner.value else policy.logits(batch)
    name, wanted = type(policy).__name__, (len(played), _width(learner, assessed))
    _require_shape(assessed, wanted, f"the logits of {name}.assess()", "learning agent, action")
    found = learner.log_prob_and_entropy(assessed, batch)[0]
    if torch.allclose(found, played, rtol=_TOLERANCE, atol=_TOLERANCE):
        return None
    return (
        f"the log-probabilities of {type(learner).__name__}'s actor and of {name}.assess() differ by up to "
        f"{float((found - played).abs().max()):.2g} for the same actions, so it learns from a policy that never "
        "played; look for a step that only one of them takes, for dropout, or for batch normalisation"
        + (". A learner whose losses allow for that sets on_policy = False" if learner.on_policy else "")
    )


def rehearse(config: Config, folder: RunFolder, num_teams: int, *, is_resumed: bool = False) -> None:
    """It plays the yardstick in worlds of its own, and writes nothing."""
    if not any(config.learner(team).has_plugin for team in config.learning_teams(num_teams)):
        return
    # Rounding to bfloat16 would hide the differences that it looks for.
    config = config.model_copy(update={"trainer": config.trainer.model_copy(update={"precision": "32-true"})})
    if isinstance(pool := config.opponent, PoolSettings):
        config = config.model_copy(update={"opponent": pool.model_copy(update={"learners": {}, "self_prob": 0})})
    with closing(open_env(without_servers(config.env), rollout_steps=config.rollout.steps)) as env:
        job = build_job(config, folder, env)
        env.reset(config.seed)
        # Late in the run, for a learner that waits before it learns.
        progress, horizon = job.data.progress, config.horizon_env_steps
        progress.update, progress.env_steps = horizon // config.env_steps_per_update, horizon
        optimizers = [learner.make_optimizers() for learner in job.learners]
        for learner in job.learners:
            _check_networks(learner, env)
            _unsettle(learner.policy)
            learner.warmup_updates = 0
            learner.before_update()
            if not isinstance(learner.exploration, Exploration):
                raise UserError(f"{type(learner).__name__}.exploration should be an hmp_pl.api.Exploration")
        minibatches = job.data.next_update()
        first = list(itertools.islice(minibatches, 1))  # which collects the rollouts
        for learner in job.learners:
            if problem := _disagreement(learner, job.data.rollouts[learner]):
                if not is_resumed:
                    raise UserError(problem)
                say(f"warning: {problem}")  # its network cannot be changed now, so a refusal would strand the run
        for index, minibatch in itertools.chain(first, minibatches):
            job.learners[index].step(minibatch, optimizers[index])
        for learner in job.learners:
            learner.after_update()
            learner.notes.read()
            require_plain(learner.state_dict(), f"the state of {type(learner).__name__}")
