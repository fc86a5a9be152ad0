"""Seeded trajectories of every task, unit family, game version, script and kind of curriculum.

`python -m tests.envs.uhmap.recordings` writes `recordings.json` again, after a change that is meant to alter the game.
The simulator of commit f57a240 wrote the present file, but for obstacles, carriers, flyers and planes. The last three
move by sines, which that commit took from the C library. With that library's, today's rules gave its bits too.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmp_pl.envs.protocol import TeamActions
from hmp_pl.envs.uhmap.env import TaskEnv
from tests.envs.uhmap.tasks import EVERY_TASK, task_settings
from tests.envs.uhmap.terrain import SCATTERED

FILE = Path(__file__).with_suffix(".json")
YAW_COLUMN = 21


class Case(NamedTuple):
    task: str
    players: tuple  # for each team a script, or None for random actions
    changes: dict = {}  # noqa: RUF012
    stage: float | None = None


def _ranges(**values):
    return {key: {"start": start} for key, start in values.items()}


def _cases():
    for task in EVERY_TASK:
        settings = task_settings(task)
        scripts = [settings.scripts[team % len(settings.scripts)] for team in range(len(settings.teams))]
        yield f"{task} actions", Case(task, (None, *(own[0] for own in scripts[1:])))
        for turn in range(max(map(len, scripts))):
            players = tuple(own[(turn + team) % len(own)] for team, own in enumerate(scripts))
            yield f"{task} {' '.join(players)}", Case(task, players)
    battle, players = "uhmap_adversial", (None, "lined_attack")
    yield "kiting", Case(battle, ("kite", "march"))
    for version in ("3.3", "3.8", "3.10"):
        yield f"version {version}", Case(battle, players, {"assumptions": {"version": version}})
    yield "flying ships", Case("uhmap_waterdrop", (None, None), {"assumptions": {"version": "3.8"}})
    flipped = {"speed_kept_on_restart": 0.5, "bodies_slide": False, "blast_reaches_bodies": False}
    yield "assumptions", Case(battle, players, {"assumptions": flipped | {"support_helps_itself": True}})
    sight = {"shuffle": False, "absolute_ids": True, "allies": 12, "enemies": 2, "objects": 5, "range": 4000}
    yield "sight", Case(battle, (None, None), {"observation": sight, "mask_dead_targets": False})
    yield "short steps", Case(battle, players, {"step_seconds": 0.2, "actions": ["full"]})
    yield "walls", Case(battle, ("random", "random"), {"spawn": {"depth": 9000, "max_turn": 0}})
    units = {"laser": _ranges(hp=[20, 90], speed=[200, 900], dodge=[0, 0.5], guard_range=[500, 3000])}
    units |= {"missile": _ranges(damage=[5, 90], perception_range=[900, 4000])}
    varied = {"units": units, "reward": {"time_out": -2}, "shift": 0, "delay": 0}
    yield "varied units", Case(battle, players, {"curriculum": varied}, 0.25)
    sizes = {"team_size": {"start": [1, 7]}, "shift": 5000, "shift_prob": 0.7, "delay": 0}
    yield "varied sizes", Case(battle, (None, "march"), {"curriculum": sizes}, 0.25)
    yield "three varied sizes", Case("uhmap_three_teams", (None, "idle", "seq_fire"), {"curriculum": sizes}, 0)
    sentry = {"class_name": "Lv3_DefenceTank", "laser_damage": 5, "dodge": 0}
    places = {"sentry": {"kind": "rows", "start": [-300, 900, 400], "step": [600, 0, 0]}}
    neutrals = {"units": {"sentry": sentry}, "neutrals": {"sentry": {"count": 2, "hostile": True}}}
    yield "terrain", Case(battle, players, {"obstacles": SCATTERED, "spawn": {"places": places}} | neutrals, 0.5)
    for task in ("uhmap_attack_post", "uhmap_breaking_bad"):
        yield f"{task} curriculum", Case(task, (None, task_settings(task).scripts[-1][0]), stage=0.1)


CASES = dict(_cases())


def open_case(case, num_envs, seed, **options):
    env = TaskEnv(task_settings(case.task, **case.changes, num_envs=num_envs), **options)
    env.set_stage(case.stage)
    env.reset(seed)
    return env


def play(env, players, steps, seed):
    """Yields what can be seen of each step, by name."""
    dice, everywhere = np.random.default_rng(seed), np.ones(env.num_envs, bool)
    for _ in range(steps):
        seen, actions = {}, []
        for team, (spec, script) in enumerate(zip(env.spec.teams, players, strict=True)):
            seen |= {f"{name}/{team}": block.copy() for name, block in env.observe(team).blocks.items()}
            drawn = dice.integers(spec.heads[0].size, size=(env.num_envs, spec.num_agents, 1))
            actions.append(TeamActions(scripted={script: everywhere}) if script else TeamActions(drawn))
        result, state = env.step(actions), env.engine.state
        seen |= {name: getattr(state, name).copy() for name in ("alive", "position", "velocity", "hp", "steps")}
        seen["events"] = state.events * (np.arange(state.events.shape[1]) < state.num_events[:, None])[..., None]
        seen |= {f"reward/{team}": feedback.reward.round(9) + 0 for team, feedback in enumerate(result.teams)}
        seen |= {name: getattr(result.ended, name) for name in ("worlds", "ranking", "length")}
        yield seen | {"end_reasons": np.array(result.ended.end_reasons, "S32")}


def summarise(name):
    """A digest of all but the yaws, which depend on how an angle is rounded, and the mean size of those."""
    case, digest, yaws = CASES[name], hashlib.sha256(), []
    for seen in play(open_case(case, 2, seed=1), case.players, 160, seed=1):
        yaws.append(np.abs(seen["entities/0"][..., YAW_COLUMN]).mean(dtype=float))
        for key, array in seen.items():
            digest.update((np.delete(array, YAW_COLUMN, axis=2) if key.startswith("entities") else array).tobytes())
    return {"digest": digest.hexdigest()[:16], "yaw": round(np.mean(yaws), 6)}


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(summarise(name))}" for name in CASES)
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
