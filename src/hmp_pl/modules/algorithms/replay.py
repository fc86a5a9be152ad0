"""The replay buffer: one ring of rows, each a whole team's step with its compact entity table.

The steps of one world follow each other. Where a step's successor is not the next step stored, because the rollout
ended or an episode was truncated, the observation to bootstrap from is put in as a row that nobody acted on.
"""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import TeamSpec
from hmp_pl.errors import UserError
from hmp_pl.modules.algorithms.replay_settings import ReplaySettings
from hmp_pl.tensors.records import Actor, Batch, Context, Rollout, bytes_per_step, memory_size
from hmp_pl.tensors.shapes import sent

Rows = dict[str, Tensor]  # each [row, ...]
_OBSERVED = [field.name for field in fields(Observation)]


def as_rows(rollout: Rollout) -> Rows:
    played = {name: getattr(rollout, name) for name in ("actions", "reward", "terminated", "learning", "steps_to_live")}
    played["played"] = torch.ones_like(rollout.terminated[..., 0])
    steps = {name: torch.cat([one, torch.zeros_like(one[:1])]) for name, one in played.items()}
    steps |= rollout.observation.blocks | {"skill": rollout.skill}
    rows = {name: one.transpose(0, 1).flatten(0, 1) for name, one in steps.items()}
    if rollout.final_observations:
        rows = _with_final_observations(rows, rollout)
    return rows | {"valued": rows["alive"] | rollout.return_outlives_agent}


def _with_final_observations(rows: Rows, rollout: Rollout) -> Rows:
    """Puts each after the step that it followed. Their number is not known beforehand, so this waits."""
    cut_step, cut_env = rollout.truncated.any(dim=2).nonzero().unbind(1)
    cuts = [(final, cut_env[cut_step == step]) for step, final in sorted(rollout.final_observations.items())]
    added = {name: one.new_zeros(len(cut_env), *one.shape[1:]) for name, one in rows.items()}
    added |= {name: torch.cat([final.blocks[name][cut] for final, cut in cuts]) for name in rollout.observation.blocks}
    added["skill"] = rollout.skill[cut_step, cut_env]
    follows = cut_env * len(rollout.skill) + cut_step
    order = torch.cat([torch.arange(len(rows["played"]), device=follows.device), follows]).argsort(stable=True)
    return {name: torch.cat([one, added[name]]).index_select(0, order) for name, one in rows.items()}


@dataclass(frozen=True)
class Sequences:
    """Runs of consecutive rows. Unless noted, a field is [time, sequence, agent]."""

    batch: Batch  # the same rows for the networks, sequence after sequence; `learning` marks all who act
    reward: Tensor
    terminated: Tensor
    learning: Tensor
    played: Tensor  # [time, sequence, 1]: the next row is what followed this one

    def by_time(self, values: Tensor) -> Tensor:
        """From the batch's axis to [time, sequence]."""
        return values.unflatten(0, (-1, len(self.reward))).transpose(0, 1)


class ReplayBuffer(MutableMapping[int, Rows]):
    """Rows by the update that collected them. The oldest updates make way once `capacity` rows are held."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.num_rows = capacity, 0
        self._ring: Rows = {}  # on the device of the first rows that it is given
        self._spans: dict[int, tuple[int, int]] = {}  # each update's first row, counted over all time, and length
        self._end = 0

    def _places(self, update: int) -> Tensor:
        start, length = self._spans[update]
        return torch.arange(start, start + length, device=self._ring["played"].device) % self.capacity

    def _read(self, places: Tensor) -> Rows:
        return {name: column.index_select(0, places) for name, column in self._ring.items()}

    def __getitem__(self, update: int) -> Rows:
        return self._read(self._places(update))

    def __setitem__(self, update: int, rows: Rows) -> None:
        length = len(rows["played"])
        while self.num_rows + length > self.capacity:
            del self[next(iter(self._spans))]
        self._spans[update], self._end, self.num_rows = (self._end, length), self._end + length, self.num_rows + length
        self._ring = self._ring or {name: one.new_empty(self.capacity, *one.shape[1:]) for name, one in rows.items()}
        places = self._places(update)
        for name, values in rows.items():
            self._ring[name].index_copy_(0, places, values)

    def __delitem__(self, update: int) -> None:
        assert update == next(iter(self._spans)), "only the oldest can go"
        self.num_rows -= self._spans.pop(update)[1]

    def __iter__(self) -> Iterator[int]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def sample(self, count: int, num_steps: int, rng: np.random.Generator, agent_types: Tensor) -> Sequences:
        """Each sequence has one row more than `num_steps`, to bootstrap from."""
        # Past the newest row a sequence goes on with the oldest, so that every row is as likely as any other.
        offsets = (rng.integers(self.num_rows, size=(count, 1)) + np.arange(num_steps + 1)) % self.num_rows
        rows = self._read(sent((self._end - self.num_rows + offsets.ravel()) % self.capacity, agent_types.device))
        observation = Observation(**{name: rows[name] for name in _OBSERVED if name in rows})
        context, unused = Context.of(rows["skill"], agent_types), torch.zeros_like(rows["reward"])
        acting, valued, steps_to_live = observation.to_act, rows["valued"], rows["steps_to_live"]
        batch = Batch(
            observation, context, rows["actions"], unused, unused, unused, acting, valued, steps_to_live, num_steps + 1
        )
        columns = rows["reward"], rows["terminated"], rows["learning"], rows["played"][:, None]
        return Sequences(batch, *(column.unflatten(0, (count, -1)).transpose(0, 1) for column in columns))


def buffer_for(spec: TeamSpec, settings: ReplaySettings, actor: Actor) -> ReplayBuffer:
    gib = settings.buffer_env_steps * bytes_per_step(spec, memory_size(actor)) / 2**30
    if gib > settings.max_buffer_gib:
        raise UserError(
            f"algo.buffer_env_steps={settings.buffer_env_steps} would take {gib:.2f} GiB here; lower it to "
            f"{int(settings.buffer_env_steps * settings.max_buffer_gib / gib)}, or raise algo.max_buffer_gib"
        )
    return ReplayBuffer(settings.buffer_env_steps)
