"""A learner's updates on made-up rollouts, with no job around them."""

import functools
from dataclasses import replace

import numpy as np
import torch

from hmp_pl.api import TeamActions, make_env
from hmp_pl.callbacks.schedules import finish_update, prepare_update
from hmp_pl.envs.observation import Observation
from hmp_pl.modules.captured_step import CapturedStep
from hmp_pl.modules.learner import learner_for
from hmp_pl.tensors.records import Context, Rollout, memory_size
from tests.helpers import team_spec, tiny_config
from tests.modules.specs import random_inputs

STEPS, ENVS = 4, 4


@functools.cache
def _played():
    """Observations [time + 1, env, ...] of random play, and its actions."""
    env, rng, seen, actions = make_env([f"env.num_envs={ENVS}"]), np.random.default_rng(0), [], []
    env.reset(seed=0)
    for _ in range(STEPS + 1):
        seen.append(env.observe(0).map(torch.tensor))
        actions.append((rng.random(seen[-1].legal.shape) * seen[-1].legal.numpy()).argmax(axis=2)[..., None])
        env.step([TeamActions(actions[-1]), TeamActions(scripted={"idle": np.ones(ENVS, bool)})])
    env.close()
    blocks = {name: torch.stack([one.blocks[name] for one in seen]) for name in seen[0].blocks}
    return Observation(**blocks), torch.tensor(np.stack(actions[:-1]))


def _made_up(spec):
    observation = random_inputs(spec, (STEPS + 1) * ENVS)[0].map(lambda block: block.unflatten(0, (-1, ENVS)))
    return observation, (observation.own[:-1, ..., :1] > 0).float().repeat(1, 1, 1, len(spec.heads))


def rollout_for(learner, seed=0):
    """Some agents are dead, and in the first world nobody learns."""
    generator, spec = torch.Generator().manual_seed(seed), learner.spec
    observation, actions = _played() if spec is team_spec() else _made_up(spec)

    def draws(*shape):
        return torch.rand(shape or (STEPS, ENVS, spec.num_agents), generator=generator)

    observation = replace(observation, alive=draws(*observation.alive.shape) < 0.8)
    if size := memory_size(learner.actor):
        observation = replace(observation, memory=draws(*observation.alive.shape, size))
    fields = {
        "skill": draws(STEPS + 1, ENVS, spec.num_types),
        "actions": actions,
        "log_prob": -2 - draws(),
        "reward": draws(),
        "terminated": (draws(STEPS, ENVS, 1) < 0.2).repeat(1, 1, spec.num_agents),
        "truncated": draws() < 0,
        "learning": observation.alive[:-1] & (torch.arange(ENVS) > 0)[:, None],
        "resonant": draws(STEPS, ENVS) < 0.5,
    }
    fields = {name: one.to(learner.device) for name, one in fields.items()}
    return Rollout(
        observation=observation.map(lambda block: block.to(learner.device)),
        context=Context.of(fields["skill"], torch.tensor(spec.agent_types).to(learner.device)),
        final_observations={},
        return_outlives_agent=True,
        **fields,
    )


class Run:
    """Steps as the LightningModule does. `kind` is a class to use in the place of the algorithm's own."""

    def __init__(self, *overrides, kind=None, spec=None, device="cpu", mixed=False):
        config, spec = tiny_config(*overrides), spec or team_spec()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            learner = kind(spec, config.algo, config.model) if kind else learner_for(config, spec)
        self.learner, learner.has_mixed_precision = learner.to(device), mixed
        self.optimizers = learner.make_optimizers()
        self.captured = CapturedStep(learner, self.optimizers)

    def update(self, count=1):
        learner = self.learner
        for _ in range(count):
            torch.manual_seed(update := learner.progress.update)
            prepare_update(learner, self.optimizers, update / 8)
            learner.progress.update += 1
            learner.take_in(rollout := rollout_for(learner, update))
            for minibatch in learner.minibatches(np.random.default_rng(update)):
                if self.captured.capture.is_on:
                    self.captured.step(minibatch)
                else:
                    learner.step(minibatch, self.optimizers)
            finish_update(learner, rollout, has_plugin=False)
        return self

    def tune(self, **values):
        self.learner.settings = self.learner.settings.with_values(values)
        return self

    def state(self):
        optimizers = [one.state_dict() for one in self.optimizers]
        return {"weights": self.learner.state_dict(), "optimizers": optimizers, "notes": self.learner.take_notes()}
