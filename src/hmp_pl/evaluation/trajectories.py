"""Keeps what one team saw and did in the scored episodes, for imitation and offline learning."""

import io
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from hmp_pl.datamodules.rollout.match import Match
from hmp_pl.datamodules.rollout.seat import Decision
from hmp_pl.datamodules.rollout.transcribing import TranscribedWorlds
from hmp_pl.datamodules.rollout.worlds import Outcome
from hmp_pl.envs.episode_files import FORMAT, FORMAT_VERSION, MAX_BYTES
from hmp_pl.envs.observation import Observation
from hmp_pl.envs.protocol import Array, Env, TeamSpec
from hmp_pl.envs.uhmap.env import TaskEnv
from hmp_pl.errors import UserError

_DROPPED = -1  # in place of an episode's number


class _Table:
    """Rows that arrive a step at a time from many episodes."""

    def __init__(self) -> None:
        self.columns: dict[str, list[Array]] = defaultdict(list)
        self._episodes: list[Array] = []
        self.nbytes = 0

    def add(self, episodes: Array, columns: Mapping[str, Array]) -> None:
        self._episodes.append(episodes.copy())
        for name, rows in columns.items():
            self.columns[name].append(rows)
            self.nbytes += rows.nbytes

    def drop(self, episodes: Array) -> None:
        for numbers in self._episodes:
            numbers[np.isin(numbers, episodes)] = _DROPPED

    def take(self) -> tuple[Array, dict[str, Array]]:
        """Each row's episode, and the columns, episode after episode. The parts are freed as they are joined."""
        episodes = np.concatenate(self._episodes)
        order = np.argsort(episodes, kind="stable")[(episodes == _DROPPED).sum() :]
        return episodes[order], {name: np.concatenate(self.columns.pop(name))[order] for name in list(self.columns)}


def _blocks(observation: Observation[Tensor], worlds: Array) -> dict[str, Array]:
    """Copies. The memory is the actor's own, and no part of what the world showed."""
    return {name: block.numpy()[worlds] for name, block in observation.blocks.items() if name != "memory"}


class Trajectories:
    """`play_episodes` fills it, naming at each step the worlds whose episodes count."""

    def __init__(self, team: int) -> None:
        self._team = team
        self._steps, self._finals = _Table(), _Table()
        self._chosen: dict[str, Array] = {}
        self._transcribed: TranscribedWorlds | None = None

    def match_on(self, env: Env) -> Match:
        """One in which the simulator's own scripts can be followed too."""
        if not isinstance(env, TaskEnv) or env.spec.external_worlds:
            return Match.on(env)
        self._transcribed = TranscribedWorlds(env, self._team)
        return Match(self._transcribed)

    def before_step(self, decisions: Sequence[Decision], wanted: Tensor) -> None:
        (actions, scripted), observation = decisions[self._team].moves, decisions[self._team].observation
        self._worlds = np.flatnonzero(wanted.numpy())
        if observation is not None and actions is not None:
            self._chosen = _blocks(observation, self._worlds) | {"actions": actions.numpy()[self._worlds]}
        elif self._transcribed:  # a script gives its orders only within the step
            self._chosen = _blocks(self._transcribed.observe(self._team), self._worlds)
        else:
            raise UserError(
                f"the script '{next(iter(scripted))}' plays inside the environment and chooses no actions; "
                "--save-episodes can follow it only on the native simulator"
            )

    def after_step(self, result: Outcome, first_episode: int) -> None:
        feedback, worlds, episodes = result.teams[self._team], self._worlds, first_episode + self._worlds
        columns = {"rewards": feedback.reward, "terminated": feedback.terminated, "truncated": feedback.truncated}
        outcome = {name: column.numpy()[worlds] for name, column in columns.items()}
        if self._transcribed and "actions" not in self._chosen:
            actions, exact = self._transcribed.actions.numpy(), self._transcribed.exact
            self._chosen |= {"actions": actions[worlds].astype(np.int64), "exact": exact[worlds]}
        self._steps.add(episodes, self._chosen | outcome)
        if (stopped := outcome["truncated"].any(axis=1)).any():
            assert feedback.final_observation is not None, "the protocol promises one"
            self._finals.add(episodes[stopped], _blocks(feedback.final_observation, worlds[stopped]))
        # Those that were cut short begin again, and only that attempt is scored.
        if len(lost := episodes[(result.restarted & ~result.ended).numpy()[worlds]]):
            self._steps.drop(lost)
            self._finals.drop(lost)
        if self._steps.nbytes + self._finals.nbytes > MAX_BYTES:
            raise UserError(
                f"the episodes to save are over the limit of {MAX_BYTES / 2**30:g} GiB before compression; "
                "lower --episodes, and save several files with different --seed"
            )

    def arrays(self) -> dict[str, Array]:
        """Can be called once."""
        episodes, steps = self._steps.take()
        finals = self._finals.take()[1] if self._finals.columns else {}
        blocks = [name for name in steps if name in Observation.__dataclass_fields__]
        return {
            **steps,
            "episode_starts": np.concatenate([[0], np.bincount(episodes).cumsum()]),
            "final_steps": np.flatnonzero(steps["truncated"].any(axis=1)),
            **{f"final_{name}": finals.get(name, steps[name][:0]) for name in blocks},
        }


def episode_file(arrays: Mapping[str, Array], spec: TeamSpec, about: Mapping[str, Any]) -> bytes:
    """The content of an .npz file that needs no pickle. `about` says what was played."""
    described = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **about,
        "type_names": spec.type_names,
        "agent_types": spec.agent_types,
        "heads": [head.names for head in spec.heads],
        "bounds": [head.plain_bounds for head in spec.heads],
    }
    content = io.BytesIO()
    entries: dict[str, Any] = {"about": np.array(json.dumps(described)), **arrays}
    np.savez_compressed(content, **entries)
    return content.getvalue()
