"""The base class of every algorithm."""

import copy
import functools
import math
import operator
from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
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
from hmp_pl.errors import UserError
from hmp_pl.modules.action_heads import ActionHeads
from hmp_pl.modules.averaging import RunningAverage
from hmp_pl.modules.copies import copies_in
from hmp_pl.modules.gradient import Gradient, check_terms
from hmp_pl.modules.live import LiveValues
from hmp_pl.modules.networks import build_network
from hmp_pl.modules.networks.policy import Policy
from hmp_pl.modules.networks.separate import separate_policy
from hmp_pl.modules.notes import GRADIENT_NORM, Notes, require_finite
from hmp_pl.modules.optimizers import clip_gradients, make_optimizers, parameters_of
from hmp_pl.tensors import ranks, shapes
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Batch, Context, Exploration, Progress, Rollout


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

    # The values [env, agent] that a replay shows, for a learner that has any.
    value: Callable[[Observation[Tensor], Context], Tensor] | None = None

    def __init__(self, spec: TeamSpec, settings: AlgoSettings, model: ModelSettings) -> None:
        super().__init__()
        self.check(spec, settings)
        self.live = LiveValues()  # `horizon_share`, and each float among the settings
        self.spec, self.settings = spec, settings
        build = functools.partial(self.build_policy, model)
        self.policy = separate_policy(build, spec, settings.sharing, local_critic=settings.has_local_critic)
        self.average = RunningAverage(self.policy.actor) if settings.averaged_share else None
        self.exploration = Exploration()
        self.warmup_updates = self.policy.warmup_updates  # in which `minibatches` is not called
        # Experience to keep, by update. An entry is written to disk once, so it must not change afterwards.
        self.buffer: MutableMapping[int, dict[str, Tensor]] = _Buffer()
        # The job keeps these three up to date.
        self.team, self.progress, self.horizon_share = 0, Progress(), 0.0
        self.has_mixed_precision = False
        self.run_compiled: Callable[[Callable[[], Any]], Any] = operator.call  # on a GPU, with `compiled` functions
        self.notes = Notes()
        self._heads = ActionHeads(spec)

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

    def build_policy(self, model: ModelSettings) -> Policy:
        """For an algorithm that comes with a network of its own."""
        return build_network(model, self.spec, hyper_network=self.settings.hyper_network)

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        return torch.stack(list(terms.values())).sum()

    def chunks(self, minibatch: Any) -> Iterable[tuple[Any, float]]:
        """Parts of a minibatch, each with its share of it, to bound the memory that a step takes."""
        return [(minibatch, 1.0)]

    @property
    def step_flags(self) -> Hashable:
        """The Python values by which one step differs from another, beside its minibatch. Each gets its own graph."""
        return None

    def resting_parameters(self) -> Iterable[Tensor]:
        """Those that this step leaves alone. With a gradient of zero, an optimiser's momentum would still move them."""
        return ()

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
        """What plays, in training and afterwards, unless its weights are averaged."""
        return self.policy.actor

    @property
    def scored_actor(self) -> nn.Module:
        """What is evaluated, joins a league or a pool, and plays for a saved run."""
        return self.actor if self.average is None else self.average.actor

    def after_loading_weights(self) -> None:
        """Called once `init_from` has replaced the first weights: the place to renew whatever was made from them."""

    def before_training(self) -> None:
        """Called as a job starts or resumes, and not when a run is only loaded: the place to read files."""

    def before_update(self) -> None:
        """Called before each collect: the place to set `exploration`."""

    def after_step(self) -> None:
        """Called after each gradient step."""

    def update_statistics(self, rollout: Rollout) -> None:
        """Called once learning is over, so that it has seen the same inputs as the collect did."""
        self.policy.update_statistics(rollout.observation.map(lambda block: block[:-1].flatten(0, 1)))

    def after_update(self) -> None:
        """Called after an update's last gradient step."""

    # What an algorithm may use.

    @property
    def device(self) -> torch.device:
        return self._heads.used.device

    @property
    def settings(self) -> Any:
        """An instance of `Settings`, which is replaced when a key is tuned."""
        return self._settings

    @settings.setter
    def settings(self, settings: Any) -> None:
        self._settings = settings
        self.live.fill(dict(settings))

    @property
    def horizon_share(self) -> float:
        return self._horizon_share

    @horizon_share.setter
    def horizon_share(self, share: float) -> None:
        self._horizon_share = share
        self.live.horizon_share.fill_(share)

    def note(self, name: str, value: Tensor | float) -> None:
        """Log a number. The update's row has the mean of all that were noted under its name."""
        self.notes.add(name, value, self.device)

    def precision(self) -> AbstractContextManager[Any]:
        """The context that `trainer.precision` asks for. `losses` runs within it."""
        return shapes.precision(self.device, mixed=self.has_mixed_precision)

    def for_policy(self, batch: Batch) -> Batch:
        """The batch with a row for every agent, where shapes must be fixed and the policy can keep to them."""
        is_fixed = shapes.are_fixed(batch.learning) and self.policy.takes_everyone
        return replace(batch, has_every_row=True) if is_fixed else batch

    def logits(self, batch: Batch) -> Tensor:
        """The policy's, as [env, agent, action]. They are 0 for the agents that do not learn."""
        batch = self.for_policy(batch)
        return torch.where(batch.learning[..., None], batch.by_agent(self.policy.logits(batch).float()), 0.0)

    def log_probs(self, batch: Batch, logits: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`log_prob_and_entropy` as [env, agent], and by default for the policy's logits.

        An agent that does not learn keeps its `batch.log_prob`, so its ratio is 1.
        """
        if logits is None:
            batch = self.for_policy(batch)
            logits = self.policy.logits(batch)
        log_prob, entropy = self.log_prob_and_entropy(logits, batch)
        return torch.where(batch.learning, batch.by_agent(log_prob), batch.log_prob), batch.by_agent(entropy)

    def log_prob_and_entropy(self, logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Of the action taken, and of the policy over the legal ones: each [sample], for the agents that learn."""
        actor: Any = self.actor
        rows = functools.partial(shapes.pick, agents=shapes.marked(batch.samples))
        if has_own_distribution(actor):
            outputs = batch.by_agent(logits.float()).where(batch.learning[..., None], 0.0)
            distribution = actor.distribution(outputs, batch.observation, batch.learning)
            log_prob, entropy = distribution.log_prob_and_entropy(batch.actions * batch.learning[..., None])
            return rows(log_prob.float()), rows(entropy.float())
        acted = None if self._heads.ranges is None else rows(batch.learning)
        remainders = None if batch.action_remainders is None else rows(batch.action_remainders)
        legal, actions = rows(batch.observation.legal), rows(batch.actions)
        return self._heads.log_prob_and_entropy(logits.float(), legal, actions, acted, remainders)

    # What the job calls.

    def start_from(self, weights: Mapping[str, Tensor]) -> None:
        """Takes another learner's policy, and whatever else the two both learn, such as a mixer.

        A submodule that began as a copy of another becomes one again, unless it learns and `weights` has its own.
        """
        copies = copies_in(self, self.policy)
        scored = {name: one for name, one in weights.items() if name.startswith("average.actor.")}
        weights = {**weights, **{name.replace("average", "policy", 1): one for name, one in scored.items()}}
        of_policy = {name.removeprefix("policy."): one for name, one in weights.items() if name.startswith("policy.")}
        self.policy.load_state_dict(of_policy)
        parameters = dict(self.named_parameters())
        sizes = {name: one.shape for name, one in parameters.items()}
        shared = {name: one for name, one in weights.items() if sizes.get(name) == one.shape}
        self.load_state_dict(shared, strict=False)
        learned = {parameters[name] for name in shared if parameters[name].requires_grad}
        for module, original in copies:
            if learned.isdisjoint(module.parameters()):
                module.load_state_dict(original.state_dict())
        self.restart_average()
        self.after_loading_weights()

    def restart_average(self) -> None:
        if self.average is not None:
            self.average.restart(self.policy.actor)

    def frozen_actor(self) -> nn.Module:
        """A copy for a league or a pool."""
        actor = copy.deepcopy(self.scored_actor).requires_grad_(False)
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

    def forget_optimizers(self, optimizers: Sequence[Optimizer]) -> None:
        """Makes them as new. A captured step notices that their state was replaced, and is recorded again."""
        for optimizer, new in zip(optimizers, self.make_optimizers(), strict=True):
            getattr(optimizer, "optimizer", optimizer).load_state_dict(new.state_dict())  # within Lightning's wrapper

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
            rate = first * left * group.get("lr_factor", 1.0)
            # A graph holds it in single precision, and an eager step on that device should be the same.
            group["lr"] = group["annealed_lr"] = float(np.float32(rate)) if shapes.are_fixed(self._heads.used) else rate
        self.note("schedule/learning_rate", self.settings.learning_rate * left)

    def step(
        self, minibatch: Any, optimizers: Sequence[Optimizer], backward: Callable[[Tensor], Any] = Tensor.backward
    ) -> None:
        """One eager gradient step."""
        gradient = self.find_gradient(minibatch, parameters_of(*optimizers), backward)
        if not shapes.are_fixed(gradient.norm):  # elsewhere this would wait, and so is left to `Notes.read`
            require_finite(math.isfinite(gradient.norm))
        for optimizer in optimizers:
            optimizer.step()
        self.end_step(gradient)

    def find_gradient(
        self, minibatch: Any, parameters: list[Tensor], backward: Callable[[Tensor], Any] = Tensor.backward
    ) -> Gradient:
        """Leaves the clipped gradient in each `.grad`. Under DDP it is the mean of the ranks' gradients."""
        for weights in parameters:
            weights.grad = None
        noted: dict[str, Tensor] = {}
        terms: dict[str, None] = {}
        losses = []
        for chunk, share in self.chunks(minibatch):
            loss, own_terms, notes = self._loss_of(chunk, share)
            backward(loss)
            losses.append(loss.detach())
            terms |= dict.fromkeys(own_terms)
            for name, value in notes:
                noted[name] = noted[name] + value if name in noted else value
        for weights in self.resting_parameters():
            weights.grad = None
        ranks.average_gradients(parameters)
        norm = clip_gradients(parameters, self.live.max_grad_norm)
        noted[GRADIENT_NORM] = (norm + 0 * torch.stack(losses).sum()).float()
        parts = [weights.grad for weights in parameters]
        return Gradient(parts, norm, [noted[name] for name in terms], list(noted), torch.stack(list(noted.values())))

    @compiled
    def _loss_of(self, chunk: Any, share: float) -> tuple[Tensor, list[str], list[tuple[str, Tensor]]]:
        """A chunk's part of the loss, the names of its terms, and its part of each note."""
        notes: list[tuple[str, Tensor]] = []
        self.notes.of_chunk = notes
        try:
            with self.precision():
                terms = self.losses(chunk)
            check_terms(terms, type(self))
            for name, term in terms.items():
                self.note(f"loss/{name}", term)
            loss = self.total_loss(terms)
        finally:
            self.notes.of_chunk = None
        return share * loss, [f"loss/{name}" for name in terms], [(name, share * value) for name, value in notes]

    def end_step(self, gradient: Gradient) -> None:
        self.notes.add_all(gradient.names, gradient.noted)
        self.after_step()

    def take_notes(self) -> dict[str, float]:
        """The means since the last call, over all ranks."""
        return self.notes.take()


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


def rival_for(config: Config, name: str, spec: TeamSpec, attempt: int = 0) -> Learner:
    """A new one of a league's further learners."""
    seed = streams.derive_seed(streams.derive_seed(config.seed, "rival", name), "weights", attempt)
    learner = build_learner(config.algo_of_rival(name), config.model, spec, seed)
    learner.team = config.side
    return learner
