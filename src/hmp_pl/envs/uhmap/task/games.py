"""Owns a task's memory for a batch of worlds, and runs the stages of its steps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hmp_pl import streams
from hmp_pl.compiler.language import BLOCK
from hmp_pl.compiler.memory import Records, count_blocks
from hmp_pl.envs.protocol import Array
from hmp_pl.envs.saved import damaged, restore
from hmp_pl.envs.uhmap.channel import Channel
from hmp_pl.envs.uhmap.native.engine import NativeEngine
from hmp_pl.envs.uhmap.scripts.assignment import make_room
from hmp_pl.envs.uhmap.step import play
from hmp_pl.envs.uhmap.task.actions import ActionTable
from hmp_pl.envs.uhmap.task.curriculum import Curriculum
from hmp_pl.envs.uhmap.task.description import describe_task
from hmp_pl.envs.uhmap.task.settings import TaskSettings, for_team
from hmp_pl.envs.uhmap.task.sheets import Allocate, Sheets
from hmp_pl.envs.uhmap.task.sight import team_spec
from hmp_pl.envs.uhmap.task.state import Game
from hmp_pl.envs.uhmap.units.roster import Roster
from hmp_pl.envs.uhmap.world import Spawn


class Games:
    """The simulator is given if that is the engine at the other end of the channel."""

    def __init__(
        self, settings: TaskSettings, roster: Roster, channel: Channel, simulator: NativeEngine | None = None
    ) -> None:
        device, (num_envs, num_units), teams = channel.device, channel.state.alive.shape, range(roster.num_teams)
        self.channel, self._roster, self._simulator = channel, roster, simulator
        self._tables = [ActionTable(for_team(settings.actions, team), roster, team, masked=True) for team in teams]
        self.specs = tuple(team_spec(settings, roster, team, self._tables[team]) for team in teams)
        self.curriculum = Curriculum(settings, device)
        task = describe_task(device, settings, roster, self._tables)
        task.set({"curriculum": self.curriculum.stage})

        self.records = games = Records(device, Game, num_envs, task=task, paused=channel.paused, **channel.records)
        self._seats, self._agents = games.allocate("seats", len(teams)), games.allocate("agents", num_units)
        self._caught = games.allocate("caught", len(teams), num_units)
        self.values = games.allocate("values", len(self.curriculum.own_values))
        games.allocate("living", count_blocks(num_units))
        games.allocate("gaps", BLOCK)
        most_kept = max(
            task[name].item() for name in ("most_allies", "most_enemies", "neutral_slots", "obstacle_slots")
        )
        for name in ("ally_ranks", "enemy_ranks"):
            games.allocate(name, 1 + most_kept, BLOCK)
        most_leaders, most_enemies = max(map(roster.team_size, teams)), max(map(len, roster.enemies))
        games.allocate("leaders", most_leaders + 1)
        games.set({"assignment": make_room(device, num_envs, most_leaders, most_enemies)})

    def new_sheets(self, allocate: Allocate | None = None) -> Sheets:
        device, (num_envs, num_objects) = self.channel.device, self.channel.state.object_yaw.shape
        is_member = self._roster.team[:, None] == np.arange(self._roster.num_teams)
        tallies = self._simulator.tallies if self._simulator else None
        return Sheets(device, self.specs, is_member, num_envs, num_objects, allocate or device.zeros, tallies)

    def launch(self, work: int, sheets: Sheets) -> None:
        """On a GPU this returns at once."""
        kernel, worlds = (self._simulator.kernel, self._simulator.worlds) if self._simulator else (play, 0)
        self.channel.device.launch(kernel, len(self._seats), work, worlds, self.records, sheets.records)

    def run(self, work: int, sheets: Sheets) -> None:
        self.launch(work, sheets)
        self.channel.device.wait()

    def seed(self, seed: int, first_world: int) -> None:
        """Marks every world to restart, with its first episode."""
        keys = streams.fold(streams.derive_seed(seed, "worlds"), first_world + np.arange(len(self._seats)))
        self.records.set({"world_key": keys, "episodes": 0, "restarts": True})

    def drawn(self) -> tuple[Array, Spawn]:
        """The worlds that restart, and their starts, for `Engine.reset`."""
        worlds, spawn = np.flatnonzero(self.records["restarts"]), self.channel.spawn
        rosters = self.curriculum.rosters(self.values[worlds])
        return worlds, Spawn(spawn.position[worlds], spawn.yaw[worlds], spawn.hp[worlds], spawn.seed[worlds], rosters)

    def _memory(self) -> dict[str, Array]:
        memory = {"world_keys": self.records["world_key"], "episodes": self.records["episodes"]}
        for team, members in enumerate(self._roster.members):
            memory |= {f"{name}/{team}": self._agents[name][:, members] for name in ("order", "order_age")}
        return memory | ({"curriculum": self.values} if self.values.size else {})

    def _tallies(self) -> dict[str, Array]:
        """A file may lack those that its task neither ranks nor pays by."""
        last_seen = self._agents["last_seen"][..., None].view(np.float32)
        return {name: self._seats[name] for name in ("steps_with_flag", "steps_at_centre")} | {"last_seen": last_seen}

    def _keys(self) -> list[Array]:
        by_team = (seat[name] for seat in self._seats.T for name in ("shuffle_key", "script_key"))
        return [self.records["spawn_key"], *by_team]

    def _script_memory(self, team: int) -> dict[str, dict[str, Array]]:
        seat, agents = self._seats[:, team], self._agents[:, self._roster.members[team]]
        return {
            "march": {"direction": seat["direction"]},
            "chase": {"caught": self._caught[:, team]},
            "raid": {"phase": agents["phase"], "target": agents["quarry"], "landmark": seat["landmark"][:, None]},
            "air_show": {"phase": seat["figure"]},
            "air_attack": {"phase": seat["sortie"]},
        }

    def state_dict(self) -> dict[str, Any]:
        task = {name: array.copy() for name, array in (self._memory() | self._tallies()).items()}
        scripts = [
            {name: {key: array.copy() for key, array in memory.items()} for name, memory in by_script.items()}
            for by_script in map(self._script_memory, range(self._roster.num_teams))
        ]
        return {"task": task | {"keys": np.array(self._keys())}, "scripts": scripts}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The rules follow standing orders without checking, so nothing is taken before they are found in range."""
        if len(state["scripts"]) != len(self._tables):
            raise damaged(f"it has {len(state['scripts'])} teams")
        task = self.state_dict()["task"]
        restore(task, self._tallies() | dict(state["task"]))
        for team, table in enumerate(self._tables):
            if (
                not 0
                <= task[f"order/{team}"].min()
                <= task[f"order/{team}"].max()
                <= max(table.size - 1, table.no_order)
            ):
                raise damaged(f"team {team}'s standing orders are not actions")
        self.curriculum.check_restored(task.get("curriculum", self.values))
        for team, saved in enumerate(state["scripts"]):
            for name, memory in self._script_memory(team).items():
                restore(memory, saved.get(name) or {key: np.zeros_like(array) for key, array in memory.items()})
        restore(self._memory() | self._tallies(), task)
        for keys, saved in zip(self._keys(), task["keys"], strict=True):
            keys[:] = saved
