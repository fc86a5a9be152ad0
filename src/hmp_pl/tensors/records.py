"""The records and protocols through which `modules` and `datamodules` meet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from hmp_pl.cpu._rows import distinct_rows
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.tensors.compiling import compiled
from hmp_pl.tensors.discounting import discounted_sums
from hmp_pl.tensors.shapes import are_fixed, masked_mean, pick, place, sent

T = TypeVar("T")

# Finite, because minus infinity would turn the entropy into NaN.
_ILLEGAL_LOGIT = -1e9


@dataclass
class Progress:
    """Totals over the whole run. An update counts from the moment that its rollout is collected."""

    update: int = 0
    env_steps: int = 0
    episodes: int = 0


@dataclass(frozen=True)
class Resonance:
    eta: float  # the chance that an episode is resonant, so that every agent acts greedily
    min_prob: float


@dataclass(frozen=True)
class Exploration:
    """How a learner's actions are picked from its actor's logits while it collects. By default they are sampled."""

    greedy: bool = False
    epsilon: float = 0.0  # the chance, for each agent and step, of a uniformly random legal action
    resonance: Resonance | None = None


def distinct_contexts(skill: Array, agent_types: Array) -> tuple[Array, Array]:
    """The arrays of a `Context` on a CPU."""
    num_types = skill.shape[-1]
    first, place = distinct_rows(lineups := skill.reshape(-1, num_types))
    table = np.empty((len(first), num_types, 2 * num_types), np.float32)
    table[..., :num_types], table[..., num_types:] = lineups[first, None], np.eye(num_types)
    return table.reshape(-1, 2 * num_types), place.reshape(*skill.shape[:-1], 1) * num_types + agent_types


@dataclass(frozen=True)
class Context:
    """Who an agent's teammates are. A batch holds few distinct contexts, so a CPU stores each once."""

    table: Tensor  # [context, 2 * type]
    index: Tensor  # [env, agent]

    @classmethod
    def of(cls, skill: Tensor, agent_types: Tensor) -> "Context":
        """From `skill` [..., type]. A context is the skill of every type, and then the agent's own type, one-hot."""
        if not are_fixed(skill):
            return cls(*map(torch.from_numpy, distinct_contexts(skill.numpy(), agent_types.numpy())))
        lineups, num_types = skill.flatten(0, -2), skill.shape[-1]
        lineup = torch.arange(len(lineups), device=skill.device)
        own = torch.eye(num_types, device=skill.device).expand(len(lineups), -1, -1)
        table = torch.cat([lineups[:, None].expand_as(own), own], dim=2).flatten(0, 1)
        return cls(table, lineup.view(*skill.shape[:-1], 1) * num_types + agent_types)

    def select(self, envs: Tensor | slice) -> "Context":
        return Context(self.table, self.index[envs])


@dataclass(frozen=True)
class Batch:
    """Env steps to learn from, as whole teams. Unless noted, a field is [env, agent]."""

    observation: Observation[Tensor]
    context: Context
    actions: Tensor  # [env, agent, head]; float32 if any head is continuous, else int64
    log_prob: Tensor  # when the action was chosen, under the policy without resonance
    advantage: Tensor
    returns: Tensor
    learning: Tensor  # acted, under the policy being trained
    valued: Tensor  # has a return for the critic to learn
    steps_to_live: Tensor  # 1 if the agent dies in this step; infinite if the segment does not show its death
    sequence_steps: int = 1  # the env axis is made of runs of so many consecutive steps of one world
    # In a part of a minibatch, these turn a mean over its learning or valued samples into its due of the whole's mean.
    learning_weight: Tensor | float = 1.0
    valued_weight: Tensor | float = 1.0
    value: Tensor | None = None  # the critic's, before this update
    action_remainders: Tensor | None = None  # what float32 leaves out of continuous `actions`
    has_every_row: bool = False

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def samples(self) -> Tensor | None:
        """The agents that `Policy.assess` gives logits for: those that learn, or None for all."""
        return None if self.has_every_row else self.learning

    def of_learning(self, values: Tensor) -> Tensor:
        """The rows [sample, ...] of `values` that go with those logits."""
        return pick(values, self.samples)

    def by_agent(self, rows: Tensor) -> Tensor:
        """From such rows back to [env, agent, ...]. What the agents that do not learn have there means nothing."""
        return place(rows, self.samples, self.learning.shape)

    def mean(self, values: Tensor) -> Tensor:
        """Of `values` [env, agent] over the agents that learn, as this chunk's part of the whole minibatch's mean."""
        return self.learning_weight * masked_mean(values, self.learning)

    def select(self, envs: Tensor | slice) -> "Batch":
        def part(block: Tensor) -> Tensor:
            return block[envs] if isinstance(envs, slice) else block.index_select(0, envs)

        own: dict[str, Any] = {
            name: part(one) for name, one in vars(self).items() if isinstance(one, Tensor) and one.dim()
        }
        context = Context(self.context.table, part(self.context.index))
        return replace(self, observation=self.observation.map(part), context=context, **own)

    def shuffled(self, count: int, rng: np.random.Generator) -> Iterator["Batch"]:
        """One pass, as `count` minibatches. Runs of `sequence_steps` stay together."""
        if count == self.sequence_steps == 1:
            yield self
            return
        runs = np.arange(len(self)).reshape(-1, self.sequence_steps)
        order = sent(runs[rng.permutation(len(runs))], self.actions.device)
        # One gather launches fewer kernels, and one for each minibatch stays in a CPU's cache.
        whole, start = self.select(order.flatten()) if are_fixed(order) else None, 0
        for part in order.tensor_split(min(count, len(runs))):
            yield whole.select(slice(start, start + part.numel())) if whole else self.select(part.flatten())
            start += part.numel()


@dataclass(frozen=True)
class Rollout:
    """One team's part of a collect, which a learner may keep. Unless noted, a field is [time, env, agent]."""

    observation: Observation[Tensor]  # [time + 1, env, ...]; after an episode's last step comes the next one's first
    context: Context  # its index is [time + 1, env, agent]
    skill: Tensor  # [time + 1, env, type], from which the context is made
    actions: Tensor  # [time, env, agent, head]
    log_prob: Tensor  # under the actor's own distribution, without epsilon or resonance
    reward: Tensor
    terminated: Tensor  # nothing follows this step
    truncated: Tensor  # cut short, and what followed is in `final_observations`
    learning: Tensor  # acted, under the policy being trained and not a league member
    resonant: Tensor  # [time, env]
    final_observations: dict[int, Observation[Tensor]]  # for the steps at which an agent was truncated
    return_outlives_agent: bool  # whether the dead go on sharing rewards until the episode ends
    action_remainders: Tensor | None = None  # what float32 leaves out of continuous `actions`
    takes_part: Tensor | bool = True  # [time, env, 1]; false in a game that the learner leaves to a past self

    @property
    def valued(self) -> Tensor:
        """Has a return to come, which tells of the policy being trained."""
        return (self.observation.alive[:-1] | self.return_outlives_agent) & self.takes_part

    @property
    def next_alive(self) -> Tensor:
        alive = self.observation.alive[1:].clone()
        for step, final in self.final_observations.items():
            alive[step] = torch.where(self.truncated[step], final.alive, alive[step])
        return alive

    @property
    def steps_to_live(self) -> Tensor:
        """1 at a step in which the agent dies, 2 before it, and so on. Infinite where no death is in sight."""
        alive = self.observation.alive[:-1]
        return _steps_to_live(alive, self.next_alive, self.terminated, self.truncated, self.return_outlives_agent)

    @torch.no_grad()
    def values(
        self, critic: Callable[[Observation[Tensor], Context], Tensor], chunk_size: int = 512
    ) -> tuple[Tensor, Tensor]:
        """The critic's values before each step, and after it. It gets `chunk_size` env steps at a time."""

        def in_chunks(observation: Observation[Tensor], context: Context) -> Tensor:
            def chunk(envs: slice) -> Tensor:
                return critic(observation.map(lambda block: block[envs]), context.select(envs))

            starts = range(0, len(context.index), chunk_size)
            return torch.cat([chunk(slice(start, start + chunk_size)) for start in starts])

        table, index = self.context.table, self.context.index
        flat = self.observation.map(lambda block: block.flatten(0, 1))
        values = in_chunks(flat, Context(table, index.flatten(0, 1))).unflatten(0, index.shape[:2])
        after = values[1:].clone()
        for step, final in self.final_observations.items():
            after[step] = torch.where(self.truncated[step], in_chunks(final, Context(table, index[step])), after[step])
        return values[:-1], after

    def batch(
        self, *, advantage: Tensor, returns: Tensor, value: Tensor | None = None, sequence_steps: int = 1
    ) -> Batch:
        """The steps along one axis, in the longest runs up to `sequence_steps` that divide the rollout."""
        for name, given in (("advantage", advantage), ("returns", returns)):
            if given.shape != self.reward.shape:
                raise UserError(
                    f"{name} should be [time, env, agent] = {list(self.reward.shape)}, got {list(given.shape)}"
                )
        num_steps = len(self.reward)
        run = max(steps for steps in range(1, sequence_steps + 1) if num_steps % steps == 0)

        def flat(values: Tensor) -> Tensor:
            return values[:num_steps].unflatten(0, (-1, run)).transpose(1, 2).flatten(0, 2)

        return Batch(
            observation=self.observation.map(flat),
            context=Context(self.context.table, flat(self.context.index)),
            actions=flat(self.actions),
            log_prob=flat(self.log_prob),
            advantage=flat(advantage),
            returns=flat(returns),
            learning=flat(self.learning),
            valued=flat(self.valued),
            steps_to_live=flat(self.steps_to_live),
            sequence_steps=run,
            value=None if value is None else flat(value),
            action_remainders=None if self.action_remainders is None else flat(self.action_remainders),
        )


@compiled
def _steps_to_live(alive: Tensor, next_alive: Tensor, terminated: Tensor, truncated: Tensor, outlives: bool) -> Tensor:
    # What follows a termination is another life or episode, which says nothing about this one.
    dies = alive & ((terminated & (not outlives)) | ~(terminated | next_alive))
    ends = dies | terminated | truncated
    ends[-1:].fill_(True)
    # The count starts so far below 0 at any other end that it stays there.
    steps = discounted_sums(1 - len(ends) * (ends & ~dies).float(), (~ends).float())
    return torch.where(steps > 0, steps, torch.inf)


class Actor(Protocol):
    def __call__(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> Tensor:
        """Unmasked logits [sample, action] for the agents that `acting` [env, agent] marks, in row-major order.

        A continuous head has two: the mean and the log of the spread, both on a scale where its bounds are -1 and 1.
        """


class RememberingActor(Actor, Protocol):
    """An actor with a `memory_size` above 0. It finds in `observation.memory` what it returned when it last acted."""

    memory_size: int

    def step(self, observation: Observation[Tensor], context: Context, acting: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the acting agents' new memory [sample, feature]."""


class PackedActor(Protocol):
    """What an actor's optional method `packed_actor()` may return: a quicker form, until its weights change."""

    def __call__(
        self, observation: Observation[Array], table: Array, index: Array, samples: Array
    ) -> Array | tuple[Array, Array] | None:
        """What `step` or the call would give, from a context's arrays and the acting agents' rising flat indices.

        None leaves them to the actor.
        """


def has_hooks(module: Any) -> bool:
    return bool(module._forward_hooks) or bool(module._forward_pre_hooks)


def takes_everyone(actor: Any) -> bool:
    """Whether it accepts None for `acting`, and then gives every agent a row. A hook would expect a mask."""
    return getattr(actor, "fixed_shapes", False) and not has_hooks(actor)


def memory_size(actor: Actor) -> int:
    return getattr(actor, "memory_size", 0)


def logits_and_memory(actor: Any, *inputs: Any) -> tuple[Tensor, Tensor | None]:
    if not memory_size(actor):
        return actor(*inputs), None
    if not has_hooks(actor):
        return cast(RememberingActor, actor).step(*inputs)
    # Torch runs hooks only around `forward`. The memory takes a second pass, on the inputs as the hooks left them.
    given: list[Any] = []
    with actor.register_forward_hook(lambda _, hooked_inputs, __: given.extend(hooked_inputs)):
        logits = actor(*inputs)
    return logits, actor.step(*given)[1]


def bytes_per_step(spec: TeamSpec, memory_size: int) -> int:
    """To keep one step of a team for replay. At most, since a grid may come as bytes."""
    grid = int(np.prod(spec.grid_shape)) if spec.grid_shape else 0
    floats = spec.num_own_features + grid + memory_size + 2
    of_agent = 4 * floats + 2 * spec.num_slots + sum(spec.head_sizes) + 8 * len(spec.heads) + 5
    of_team = 4 * (spec.num_rows * spec.num_features + spec.num_state_features + spec.num_types) + 1
    return spec.num_agents * of_agent + of_team


class Learns(Protocol):
    """What the DataModule needs of a learner, whatever its algorithm."""

    team: int
    warmup_updates: int
    progress: Progress
    exploration: Exploration

    @property
    def actor(self) -> Actor: ...

    @property
    def device(self) -> torch.device: ...

    def take_in(self, rollout: Rollout) -> None: ...

    def minibatches(self, rng: np.random.Generator) -> Iterator[Any]: ...


def log_probs_by_head(logits: Tensor, legal: Tensor, head_sizes: Sequence[int]) -> list[Tensor]:
    """The policy that `logits` stand for: one distribution [..., action] over the legal actions of each head."""
    flags = legal if are_fixed(legal) else legal.view(torch.uint8)  # a CPU converts bytes quicker than bools
    masked = logits + (1 - flags.float()) * _ILLEGAL_LOGIT
    # With the actions first, since torch is several times quicker along a long last axis than along a short one.
    return [head.log_softmax(dim=0).movedim(0, -1) for head in masked.movedim(-1, 0).split(list(head_sizes))]
