"""A trained policy, for a loop of the user's own."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from hmp_pl import streams
from hmp_pl.datamodules.rollout.choosing import Rows, by_sample, choose
from hmp_pl.datamodules.rollout.dice import Dice, roll, world_keys
from hmp_pl.datamodules.rollout.own_choice import own_choice
from hmp_pl.datamodules.rollout.plans import NetworkPlayer, Networks
from hmp_pl.envs.catalogue import describe_env, open_env, without_servers
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, StepResult
from hmp_pl.errors import RunFailure, UserError
from hmp_pl.evaluation.contest import check_seats, held_out_seed
from hmp_pl.inference.observations import checked
from hmp_pl.runs.players import SavedActor, actor_for, find_contestant
from hmp_pl.runs.trust import allowing
from hmp_pl.tensors.distributions import has_own_distribution
from hmp_pl.tensors.records import Context, logits_and_memory, memory_size
from hmp_pl.tensors.shapes import marked, pick, place


def evaluation_seed(seed: int = 0) -> int:
    """For `env.reset`: the first episode of world `i` is then episode `i` of `hmp-pl eval --seed SEED`."""
    return held_out_seed(seed)


class TrainedPolicy:
    """Plays one team in a batch of worlds, and keeps its agents' memory. `load_policy` makes one."""

    def __init__(self, saved: SavedActor, side: int | None = None, seed: int = 0) -> None:
        self.side = saved.team if side is None else side
        self.task = without_servers(saved.checkpoint.config.env)
        self._env_spec = describe_env(self.task)
        check_seats(self.task, self._env_spec, self.side, None)
        self.spec = self._env_spec.teams[self.side]
        self.actor = actor_for(saved, self.spec, self._env_spec, self.task.name)
        # Where death ends a life, the memory goes with it even if `follow` is not told.
        self.forgets_the_dead = not self._env_spec.return_outlives_agent
        self._seed, self._steps = evaluation_seed(seed), 0
        self._memory: Array | None = None  # [env, agent, feature]
        self._missed_result = False

    def __repr__(self) -> str:
        return f"<TrainedPolicy for {self._seat}>"

    @property
    def _seat(self) -> str:
        return f"team {self.side} of {self.task.name}"

    def make_env(self, num_envs: int = 1) -> Env:
        """The run's own task, as `hmp-pl eval` plays it. Call `reset` before the first step."""
        return open_env(self.task.with_values({"num_envs": num_envs}))

    def context(self, num_envs: int) -> Context:
        """It plays its whole team, so it is told of no teammates from the league."""
        return Context.of(torch.ones(num_envs, self.spec.num_types), torch.tensor(self.spec.agent_types))

    def act(self, observation: Observation[Array], sample: bool = False) -> Array:
        """Actions [env, agent, head], which are 0 for the dead and the waiting. Call it once for each step."""
        seen = self._with_memory(observation)
        if self._missed_result and self._env_spec.endless:
            message = "a newborn may inherit a dead agent's memory unless policy.follow(result) comes after each step"
            warnings.warn(message, stacklevel=2)
        self._missed_result, count = seen.memory is not None, len(seen.alive)
        # Keyed as a match keys them, so that sampled play is that of `hmp-pl eval --sample`.
        turn = torch.tensor(self._steps * len(self._env_spec.teams) + self.side)
        dice = Dice(torch.zeros(*seen.alive.shape, len(self.spec.heads), dtype=torch.float64), None, None)
        if sample:
            dice = roll(streams.mix(world_keys(self._seed, "actions", 0, count), turn), self.spec)
        resonant = torch.zeros(count, 1, dtype=torch.bool)
        if has_own_distribution(self.actor) and seen.to_act.any():
            tensors, player = seen.map(torch.from_numpy), NetworkPlayer(self.actor, not sample)
            inputs = tensors, self.context(count), tensors.to_act, resonant, dice
            actions, log_probs, remembered = own_choice(player, self.spec, *inputs, Networks())
            self._memory = self._next_memory(seen, remembered)
        else:
            rows, self._memory = self._rows(seen, greedy=not sample)
            actions, log_probs = choose(self.spec, rows, torch.from_numpy(seen.legal), resonant, dice)
        if log_probs.isnan().any():
            raise RunFailure("the policy's output is not finite")
        self._steps += 1
        return actions.numpy()

    def probabilities(self, observation: Observation[Array]) -> Array:
        """What the next `act` would sample from: [env, agent, action], the heads side by side. Changes nothing.

        A continuous head has the mean and the standard deviation of its normal, before that is clipped to the bounds.
        """
        return self.foresee(self._with_memory(observation))[0]

    def foresee(self, seen: Observation[Array]) -> tuple[Array, Array | None]:
        """The probabilities and the next memory, for an observation that brings its own memory."""
        if has_own_distribution(self.actor):
            raise UserError("this actor has a distribution of its own, and so no probabilities for each agent alone")
        (samples, logits, _), memory = self._rows(seen, greedy=True)
        legal, zeros = pick(torch.from_numpy(seen.legal), samples), torch.zeros(len(logits), 1, dtype=torch.float64)
        draws = zeros.expand(-1, len(self.spec.heads))
        choice = by_sample(self.spec, logits, legal, zeros == 0, draws, zeros.expand(-1, 2), draws - 1)
        return place(choice.sampled_from, samples, torch.Size(seen.alive.shape)).numpy(), memory

    @torch.no_grad()
    def _rows(self, seen: Observation[Array], *, greedy: bool) -> tuple[Rows, Array | None]:
        """The acting agents' logits, and everyone's next memory."""
        tensors, logits, remembered = seen.map(torch.from_numpy), torch.zeros(0, seen.legal.shape[2]), None
        if seen.to_act.any():
            logits, remembered = logits_and_memory(self.actor, tensors, self.context(len(seen.alive)), tensors.to_act)
        ways = torch.tensor([greedy, 0, 0, 0], dtype=torch.float64).expand(len(logits), -1)
        return Rows(marked(tensors.to_act), logits.float(), ways), self._next_memory(seen, remembered)

    def _next_memory(self, seen: Observation[Array], remembered: torch.Tensor | None) -> Array | None:
        memory = None if seen.memory is None else self._surviving(seen.memory, seen.alive)
        if memory is not None and remembered is not None:
            memory[seen.to_act] = remembered.numpy()
        return memory

    def follow(self, result: StepResult) -> None:
        """Takes what `env.step` returned, and clears the memory of every life that the step ended."""
        if not isinstance(result, StepResult):
            raise UserError(f"follow takes what env.step returns, not a {type(result).__name__}")
        feedback = result.teams[self.side]
        self.reset(feedback.terminated | feedback.truncated)
        if not self._env_spec.endless:  # there the same lives go on
            self.reset(np.concatenate([result.ended.worlds, result.cut]))
        self._missed_result = False

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Clears all memory, or that of `worlds`: their numbers, a mask [env], or a mask [env, agent]."""
        if worlds is None or self._memory is None:
            self._memory, self._missed_result = None, False
            return
        chosen, shape = np.asarray(worlds), self._memory.shape[:2]
        if chosen.dtype == np.bool_ and chosen.shape in (shape, shape[:1]):
            self._missed_result &= chosen.shape != shape
        elif not chosen.size:
            return
        elif chosen.dtype.kind not in "iu" or chosen.ndim > 1 or chosen.min() < 0 or chosen.max() >= shape[0]:
            raise UserError(
                f"reset takes world numbers from 0 to {shape[0] - 1}, or a boolean mask of shape {shape[:1]} or {shape}"
            )
        self._memory[chosen] = 0

    def _with_memory(self, observation: Observation[Array]) -> Observation[Array]:
        """Checked, and with a copy of the memory."""
        seen = checked(observation, self.spec, self._seat)
        if not (size := memory_size(self.actor)):
            return seen
        memory = np.zeros((*seen.alive.shape, size), np.float32) if self._memory is None else self._memory
        if len(memory) != len(seen.alive):
            raise UserError(
                f"this policy remembers {len(memory)} worlds, and the observation has {len(seen.alive)}; "
                "call policy.reset() first, or load one policy for each batch"
            )
        return replace(seen, memory=self._surviving(memory, seen.alive))

    def _surviving(self, memory: Array, alive: Array) -> Array:
        return np.where(alive[..., None], memory, 0) if self.forgets_the_dead else memory.copy()


def find_network(player: str | Path, side: int | None = None) -> SavedActor:
    if (saved := find_contestant(str(player), side).saved) is None:
        raise UserError(
            f"'{player}' is a script, which has no network; give a run folder, a checkpoint, RUN@ID or champion"
        )
    return saved


def load_policy(
    player: str | Path, *, side: int | None = None, seed: int = 0, allow: Sequence[str] = ()
) -> TrainedPolicy:
    """The network of a run, a checkpoint, a league member (`RUN@ID`), or a shipped player such as `champion`.

    It plays team `side`, by default the one that it learned. `seed` chooses the draws of sampled actions, and `allow`
    holds the `key=value` settings that you trust in another's run.
    """
    with allowing(allow):
        return TrainedPolicy(find_network(player, side), side, seed)
