"""The arrays that a step reads and fills, which belong to its caller."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hmp_pl.compiler.memory import Device, Records
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, TeamSpec
from hmp_pl.envs.uhmap.task.facts import Step
from hmp_pl.envs.uhmap.task.state import NO_SCRIPT, UNWRITTEN, Facts, Sheet, View

Allocate = Callable[[tuple[int, ...], type], Any]


class Sheets:
    """`allocate(shape, dtype)` gives each array, on the device, such as a slice of a caller's whole segment.

    A step writes only what has changed in `own` and `legal`, so nothing else may write to those.
    """

    def __init__(
        self,
        device: Device,
        teams: Sequence[TeamSpec],
        is_member: Array,
        num_envs: int,
        objects: int,
        allocate: Allocate,
        tallies: Array | None,
    ) -> None:
        def new(dtype: type, *shape: int) -> Any:
            array = allocate((num_envs, *shape), dtype)
            if tuple(array.shape) != (num_envs, *shape):
                raise ValueError(f"asked for an array of shape {(num_envs, *shape)}, and got {tuple(array.shape)}")
            return array

        num_units, num_teams = is_member.shape
        self.actions, self.scripts = new(np.int32, num_units), new(np.int32, num_teams)
        self.scripts[...] = NO_SCRIPT
        self.observations = [
            Observation(
                entities=new(np.float32, team.num_rows, team.num_features),
                views=new(np.int16, team.num_agents, team.num_slots),
                own=new(np.float32, team.num_agents, team.num_own_features),
                state=new(np.float32, team.num_state_features),
                legal=new(np.bool_, team.num_agents, team.heads[0].size),
                alive=new(np.bool_, team.num_agents),
            )
            for team in teams
        ]
        facts = {
            **{name: new(np.bool_, num_units) for name in ("alive", "died")},
            **{name: new(np.int32, num_teams) for name in ("deaths", "flags_held")},
            **{name: new(np.int64, num_teams) for name in ("steps_at_centre", "ranking")},
            **{name: new(np.int32) for name in ("end_reason", "wiped_out", "broken_out", "length")},
            **{name: new(np.float32, num_units) for name in ("hp", "hp_change")},
            "position": new(np.float32, num_units, 3),
            "object_position": new(np.float32, objects, 3),
        }
        self.step = Step(**facts, is_member=device.zeros(is_member.shape, np.bool_), tallies=tallies)
        self.step.is_member[...] = is_member

        views = [Records(device, View, num_envs, **observation.blocks) for observation in self.observations]
        for view, team in zip(views, teams, strict=True):
            view.allocate("shown_order", team.num_agents)[:] = UNWRITTEN
            view.allocate("shown_targets", team.heads[0].size)[:] = UNWRITTEN
        self.records = Records(device, Sheet, num_envs, actions=self.actions, scripts=self.scripts)
        self.records.set({"facts": Records(device, Facts, num_envs, **facts)})
        self.records.gather("views", views)
