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
from hmp_pl.league.lineups import context_table
from hmp_pl.tensors.records import Batch, Context, Rollout

Rows = dict[str, Tensor]  # each [row, ...]
_OBSERVED = [field.name for field in fields(Observation)]


def as_rows(rollout: Rollout) -> Rows:
    num_steps, num_envs = rollout.reward.shape[:2]
    device = rollout.reward.device
    cut_step, cut_env = rollout.truncated.any(dim=2).nonzero().unbind(1)
    steps, envs = torch.meshgrid(torch.arange(num_steps + 1), torch.arange(num_envs), indexing="ij")
    time = torch.cat([2 * steps.flatten().to(device), 2 * cut_step + 1])
    order = (torch.cat([envs.flatten().to(device), cut_env]) * 2 * (num_steps + 1) + time).argsort()

    def in_order(regular: Tensor, finals: list[Tensor]) -> Tensor:
        return torch.cat([regular.flatten(0, 1), *finals]).index_select(0, order)

    cuts = [(final, cut_env[cut_step == step]) for step, final in sorted(rollout.final_observations.items())]
    rows = {
        name: in_order(block, [final.blocks[name][cut] for final, cut in cuts])
        for name, block in rollout.observation.blocks.items()
    }
    rows["skill"] = in_order(rollout.skill, [rollout.skill[cut_step, cut_env]])
    played = {name: getattr(rollout, name) for name in ("actions", "reward", "terminated", "learning", "steps_to_live")}
    played["played"] = torch.ones(num_steps, num_envs, dtype=torch.bool, device=device)
    for name, values in played.items():
        rows[name] = in_order(values, [values.new_zeros(num_envs + len(cut_env), *values.shape[2:])])
    rows["valued"] = rows["alive"] | rollout.return_outlives_agent
    return rows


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
        self._ring: Rows = {}  # in the CPU's memory, which the system hands over only as it is written
        self._spans: dict[int, tuple[int, int]] = {}  # each update's first row, counted over all time, and length
        self._end = 0

    def _places(self, update: int) -> Tensor:
        start, length = self._spans[update]
        return torch.arange(start, start + length) % self.capacity

    def _read(self, places: Tensor) -> Rows:
        return {name: column.index_select(0, places) for name, column in self._ring.items()}

    def __getitem__(self, update: int) -> Rows:
        return self._read(self._places(update))

    def __setitem__(self, update: int, rows: Rows) -> None:
        length = len(rows["played"])
        while self.num_rows + length > self.capacity:
            del self[next(iter(self._spans))]
        self._spans[update], self._end, self.num_rows = (self._end, length), self._end + length, self.num_rows + length
        places = self._places(update)
        for name, values in rows.items():
            if name not in self._ring:
                self._ring[name] = torch.empty(self.capacity, *values.shape[1:], dtype=values.dtype)
            self._ring[name].index_copy_(0, places, values.cpu())

    def __delitem__(self, update: int) -> None:
        assert update == next(iter(self._spans)), "only the oldest can go"
        self.num_rows -= self._spans.pop(update)[1]

    def __iter__(self) -> Iterator[int]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def sample(
        self, count: int, num_steps: int, rng: np.random.Generator, spec: TeamSpec, device: torch.device
    ) -> Sequences:
        """Each sequence has one row more than `num_steps`, to bootstrap from."""
        # Past the newest row a sequence goes on with the oldest, so that every row is as likely as any other.
        offsets = (rng.integers(self.num_rows, size=(count, 1)) + np.arange(num_steps + 1)) % self.num_rows
        rows = self._read(torch.from_numpy((self._end - self.num_rows + offsets.ravel()) % self.capacity))
        table, index = context_table(rows.pop("skill").numpy(), spec.agent_types)
        rows = {name: values.to(device) for name, values in rows.items()}
        observation = Observation(**{name: rows[name] for name in _OBSERVED if name in rows})
        context, unused = Context(*(torch.from_numpy(one).to(device) for one in (table, index))), rows["reward"] * 0
        acting, valued, steps_to_live = observation.to_act, rows["valued"], rows["steps_to_live"]
        batch = Batch(
            observation, context, rows["actions"], unused, unused, unused, acting, valued, steps_to_live, num_steps + 1
        )
        columns = rows["reward"], rows["terminated"], rows["learning"], rows["played"][:, None]
        return Sequences(batch, *(column.unflatten(0, (count, -1)).transpose(0, 1) for column in columns))
