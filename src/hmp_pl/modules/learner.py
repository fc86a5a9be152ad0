"""The base class of every algorithm."""

import copy
import functools
import math
from abc import ABC, abstractmethod
from collections import UserDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hmp_pl import streams
from hmp_pl.config import Config
from hmp_pl.config.algo import AlgoSettings, algorithms
from hmp_pl.config.models import ModelSettings
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.modules.categorical import log_probs_and_entropies
from hmp_pl.modules.copies import copies_in
from hmp_pl.modules.networks import build_network
from hmp_pl.modules.networks.separate import separate_policy
from hmp_pl.modules.optimizers import clip_gradients, make_optimizers, parameters_of
from hmp_pl.tensors import ranks
from hmp_pl.tensors.clipped_normal import ClippedNormal
from hmp_pl.tensors.records import Batch, Context, Exploration, Progress, Rollout
from hmp_pl.tensors.shortcuts import times


class _Buffer(UserDict[int, dict[str, Tensor]]):
    """Refuses what a checkpoint could not bring back."""

    _newest = -1

    def __setitem__(self, update: int, entry: dict[str, Tensor]) -> None:
        if not (isinstance(entry, dict) and all(isinstance(one, Tensor) for one in entry.values())):
            raise UserError(f"an entry of a learner's buffer should be a dict of tensors, got {entry!r:.60}")
        if not isinstance(update, int) or update <= self._newest:
            raise UserError(
                f"a buffer's key must rise, as self.progress.update does; got {update!r} after {self._newest}"
            )
        self.data[update], self._newest = entry, update


class Learner(nn.Module, ABC):
    """Trains one team. In each update it gets a rollout, and takes a gradient step for each minibatch that it yields.

    A checkpoint holds its parameters, its torch buffers, its optimisers and `buffer`. Nothing else survives a resume.
    """

    Settings: ClassVar[type[AlgoSettings]] = AlgoSettings
    # Whether it takes `policy.assess` to give the probabilities with which `actor` played. The trial update checks it.
    on_policy: ClassVar[bool] = False

    settings: Any  # an instance of `Settings`, replaced when a key is tuned
    used_heads: Tensor
    # The values [env, agent] that a replay shows, for a learner that has any.
    value: Callable[[Observation[Tensor], Context], Tensor] | None = None

    def __init__(self, spec: TeamSpec, settings: AlgoSettings, model: ModelSettings) -> None:
        super().__init__()
        self.check(spec, settings)
        self.spec, self.settings = spec, settings
        build = functools.partial(build_network, model, spec, hyper_network=settings.hyper_network)
        self.policy = separate_policy(build, spec, settings.sharing, local_critic=settings.has_local_critic)
        self.exploration = Exploration()
        self.warmup_updates = self.policy.warmup_updates  # in which `minibatches` is not called
        # Experience to keep, by update. An entry is written to disk once, so it must not change afterwards.
        self.buffer: MutableMapping[int, dict[str, Tensor]] = _Buffer()
        # The job keeps these three up to date.
        self.team, self.progress, self.horizon_share = 0, Progress(), 0.0
        self.last_step: dict[str, float] = {}  # what was noted during the latest gradient step
        self.register_buffer("used_heads", torch.from_numpy(spec.used_heads()), persistent=False)
        self._notes: defaultdict[str, list[float]] = defaultdict(list)
        self._share: float | None = None  # of the minibatch, while a chunk's losses are being computed

    # What every algorithm defines.

    @abstractmethod
    def take_in(self, rollout: Rollout) -> None:
        """Prepare to learn from what was just collected."""

    @abstractmethod
    def minibatches(self, rng: np.random.Generator) -> Iterator[Any]:
        """Yield whatever `losses` takes, once for each gradient step of this update."""

    @abstractmethod
    def losses(self, minibatch: Any) -> dict[str, Tensor]:
        """The terms of the loss by name, each a single number. They are logged as `loss/NAME`."""

    # What an algorithm may redefine.

    @classmethod
    def check(cls, spec: TeamSpec, settings: Any) -> None:
        """Raise `UserError` for a team that it cannot train so. Called at the start, and before a key is tuned."""

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        return torch.stack(list(terms.values())).sum()

    def chunks(self, minibatch: Any) -> Iterable[tuple[Any, float]]:
        """Parts of a minibatch, each with its share of it, to bound the memory that a step takes."""
        return [(minibatch, 1.0)]

    def configure_optimizers(self) -> Optimizer | Sequence[Optimizer]:
        """All of them step after each minibatch. `anneal` lowers their rates together."""
        trained: list[Tensor] = [weights for weights in self.parameters() if weights.requires_grad]
        optimizers = make_optimizers(trained, self.settings)
        return optimizers if len(optimizers) > 1 else optimizers[0]

    def configure_callbacks(self) -> list[Any]:
        """Lightning callbacks that the algorithm needs."""
        return []

    @property
    def actor(self) -> nn.Module:
        """What plays, in training and afterwards."""
        return self.policy.actor

    def after_loading_weights(self) -> None:
        """Called once `init_from` has replaced the first weights: the place to renew whatever was made from them."""

    def before_update(self) -> None:
        """Called before each collect: the place to set `exploration`."""

    def after_step(self) -> None:
        """Called after each gradient step."""

    def after_update(self) -> None:
        """Called after an update's last gradient step."""

    # What an algorithm may use.

    @property
    def device(self) -> torch.device:
        return self.used_heads.device

    def note(self, name: str, value: Tensor | float) -> None:
        """Log a number. The update's row has the mean of all that were noted under its name."""
        number = float(value.detach() if isinstance(value, Tensor) else value)
        if self._share is None:
            self._notes[name].append(number)
        else:
            self.last_step[name] = self.last_step.get(name, 0.0) + self._share * number

    def log_prob_and_entropy(self, logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Of the action taken, and of the policy over the legal ones: each [sample], for the agents that learn."""
        legal, actions = batch.of_learning(batch.observation.legal), batch.of_learning(batch.actions)
        if ranges := self.spec.ranges:
            normal, heads = ClippedNormal(logits, legal, ranges, double=False), ranges.heads
            rest = None if batch.action_remainders is None else batch.of_learning(batch.action_remainders)[:, heads]
            actions = actions.float()
            log_prob, entropy = torch.zeros_like(actions), torch.zeros_like(actions)
            log_prob[:, heads], entropy[:, heads] = normal.log_prob(actions[:, heads], rest), normal.entropy()
            if ranges.discrete_sizes:
                columns, heads = ranges.discrete_columns, ranges.discrete_heads
                found = log_probs_and_entropies(
                    logits[:, columns], legal[:, columns], actions[:, heads].long(), ranges.discrete_sizes
                )
                log_prob[:, heads], entropy[:, heads] = (torch.stack(one, dim=1) for one in found)
        else:
            found = log_probs_and_entropies(logits, legal, actions, self.spec.head_sizes)
            if len(self.spec.heads) == 1:
                return found[0][0], found[1][0]
            log_prob, entropy = (torch.stack(one, dim=1) for one in found)
        if self.spec.has_arguments:  # an argument counts only with the actions that take it
            used = self.used_heads[actions[:, 0].long()]
            log_prob, entropy = log_prob * used, entropy * used
        return log_prob.sum(dim=1), entropy.sum(dim=1)

    # What the job calls.

    def start_from(self, weights: Mapping[str, Tensor]) -> None:
        """Takes another learner's policy, and whatever else the two both learn, such as a mixer.

        A submodule that began as a copy of another becomes one again, unless it learns and `weights` has its own.
        """
        copies = copies_in(self, self.policy)
        of_policy = {name.removeprefix("policy."): one for name, one in weights.items() if name.startswith("policy.")}
        self.policy.load_state_dict(of_policy)
        parameters = dict(self.named_parameters())
        shapes = {name: one.shape for name, one in parameters.items()}
        shared = {name: one for name, one in weights.items() if shapes.get(name) == one.shape}
        self.load_state_dict(shared, strict=False)
        learned = {parameters[name] for name in shared if parameters[name].requires_grad}
        for module, original in copies:
            if learned.isdisjoint(module.parameters()):
                module.load_state_dict(original.state_dict())
        self.after_loading_weights()

    def frozen_actor(self) -> nn.Module:
        """A copy for a league or a pool."""
        actor = copy.deepcopy(self.actor).requires_grad_(False)
        actor.zero_grad()
        return actor

    def make_optimizers(self) -> list[Optimizer]:
        made = self.configure_optimizers()
        optimizers = list(made) if isinstance(made, Sequence) else [made]
        if not optimizers or not all(isinstance(optimizer, Optimizer) for optimizer in optimizers):
            raise UserError(
                f"{type(self).__name__}.configure_optimizers() should return an optimiser or a list of them"
            )
        self._first_rates = self.settings, [group["lr"] for one in optimizers for group in one.param_groups]
        return optimizers

    def anneal(self, optimizers: Sequence[Optimizer]) -> None:
        """Lowers every rate in a straight line over the horizon, then holds it. A scheduler's changes count on top."""
        if self._first_rates[0] is not self.settings:  # a key was tuned, and any rate may depend on it
            (other := copy.copy(self)).make_optimizers()
            self._first_rates = other._first_rates
        left = 1 - self.horizon_share * (1 - self.settings.final_learning_rate_share)
        groups = [group for optimizer in optimizers for group in optimizer.param_groups]
        for group, first in zip(groups, self._first_rates[1], strict=True):
            if (ours := group.get("annealed_lr")) and ours != group["lr"]:
                group["lr_factor"] = group.get("lr_factor", 1.0) * group["lr"] / ours
            group["lr"] = group["annealed_lr"] = first * left * group.get("lr_factor", 1.0)
        self.note("schedule/learning_rate", self.settings.learning_rate * left)

    def step(
        self, minibatch: Any, optimizers: Sequence[Optimizer], backward: Callable[[Tensor], Any] = Tensor.backward
    ) -> None:
        """One gradient step, which under DDP follows the mean of the ranks' gradients."""
        parameters = [weights for optimizer in optimizers for weights in parameters_of(optimizer)]
        for weights in parameters:
            weights.grad = None
        self.last_step, total = {}, 0.0
        for chunk, share in self.chunks(minibatch):
            self._share = share
            terms = self._checked(self.losses(chunk))
            for name, term in terms.items():
                self.note(f"loss/{name}", term)
            loss = times(share, self.total_loss(terms))
            backward(loss)
            total += float(loss.detach())
        self._share = None
        (total,) = ranks.average_gradients(parameters, [total])
        self.last_step["loss/grad_norm"] = clip_gradients(parameters, self.settings.max_grad_norm)
        if not math.isfinite(total + self.last_step["loss/grad_norm"]):
            raise RunFailure("the loss is not finite; try a lower algo.learning_rate")
        for optimizer in optimizers:
            optimizer.step()
        for name, value in self.last_step.items():
            self.note(name, value)
        self.after_step()

    def _checked(self, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        method = f"{type(self).__name__}.losses()"
        if not isinstance(terms, dict) or not terms:
            raise UserError(f"{method} should return a dict of named terms, got {type(terms).__name__}")
        for name, term in terms.items():
            if not isinstance(term, Tensor) or term.dim():
                found = f"has shape {list(term.shape)}" if isinstance(term, Tensor) else f"is a {type(term).__name__}"
                raise UserError(
                    f"the term '{name}' of {method} {found}; it should be a tensor of one number, as from .mean()"
                )
        if not any(term.requires_grad for term in terms.values()):
            raise UserError(f"no term of {method} has a gradient; compute them from self.policy, outside no_grad")
        return terms

    def take_notes(self) -> dict[str, float]:
        """The means since the last call, over all ranks."""
        notes, self._notes = self._notes, defaultdict(list)
        shares = ranks.gathered(dict(notes))
        merged = {name: [one for share in shares for one in share.get(name, ())] for share in shares for name in share}
        return {name: sum(values) / len(values) for name, values in merged.items()}


def build_learner(settings: AlgoSettings, model: ModelSettings, spec: TeamSpec, seed: int = 0) -> Learner:
    """Its first weights depend on the seed alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return algorithms()[settings.kind].learner(spec, settings, model)


def learner_for(config: Config, spec: TeamSpec, team: int | None = None) -> Learner:
    """A new one for a learning team of a run, by default the main one."""
    team = config.side if team is None else team
    seed = streams.derive_seed(config.seed, "weights" if team == config.side else f"weights of team {team}")
    learner = build_learner(config.learner(team).algo, config.learner(team).model, spec, seed)
    learner.team = team
    return learner
