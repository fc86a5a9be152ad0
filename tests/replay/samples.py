"""Replays to test with."""

import functools

from hmp_pl.evaluation.contest import Contest
from hmp_pl.replay.battle.format import Replay
from hmp_pl.replay.contests import record_contest
from hmp_pl.runs.players import Contestant
from tests.envs.uhmap.tasks import task_settings

# Scripts that bring out what is special in a task, and the steps that they need.
_SHOWS = {
    "uhmap_prey_predator": (["random", "chase"], 25),
    "uhmap_intercept": (["chase", "chase"], 15),
    "uhmap_waterdrop": (["random", "chase"], 22),
    "uhmap_attack_post": (["attack_post", "passive"], 22),
    "uhmap_flag_capture": (["capture_flag"] * 2, 12),
    "uhmap_formation": (["random"] * 2, 8),
}


@functools.cache
def short_episode(name):
    """The contest and its replay."""
    task = task_settings(name)
    usual = [task.scripts[team % len(task.scripts)][0] for team in range(len(task.teams))]
    scripts, steps = _SHOWS.get(name, (usual, 6))
    contest = Contest(task.model_copy(update={"max_steps": steps}), list(map(Contestant, scripts)), 0, False)
    return contest, record_contest(contest, seed=0, episode=0)


def scripts_play(task, first="lined_attack", second="lined_attack", seed=0):
    return record_contest(Contest(task, [Contestant(first), Contestant(second)], 0, False), seed=seed, episode=0)


def grid_world():
    """Nothing like a battle: three teams on small tiles, a late birth, two action heads, and no end."""

    def life(name, team, x, y, **more):
        still = [0] * len(x)
        tracks = {"x": x, "y": y, "z": still, "yaw": still, "hp": [10] * len(x)}
        return {"name": name, "team": team, "kind": 0, "controller": f"population {team}", "max_hp": 10} | tracks | more

    choices = [
        {"chosen": [1, 0], "probabilities": [[250, 750], [600, 400]]},
        {"chosen": [0, 1], "probabilities": [[900, 100], [800, 200]]},
    ]
    return {
        "format": "hmp-pl-replay",
        "format_version": 1,
        "title": "Foragers",
        "caption": "a grid",
        "num_steps": 4,
        "step_seconds": 0.6,
        "arena": {"bounds": [0, 0, 16, 16], "floor": 0, "grid": 1, "length_unit": "tile"},
        "gauge": "hit points",
        "teams": [
            {"name": name, "returns": [0] * 5, "gauge": [10] * 5, "heads": [["north", "east"], ["melee", "range"]]}
            for name in ("ants", "bees", "crabs")
        ],
        "kinds": [{"name": "forager", "outline": [[1, 1], [-1, 1], [-1, -1], [1, -1]], "radius": 0.4}],
        "units": [
            life("ant", 0, [2, 3, 4, 5, 6], [8] * 5),
            life("bee", 1, [8, 8, 8], [3, 3, 3], death=1.5, hp=[10, 4, 0]),
            life("crab", 2, [12, 12, 12], [12, 12, 12], born=2, choices=choices),
        ],
    }


def grid_replay(**changes):
    return Replay.model_validate(grid_world() | changes)


def furnished_replay():
    """The grid world with a zone that shrinks, a wall, and a neutral unit that jumps at time 1.5."""
    world = grid_world()
    ant, nobody = world["units"][0], {"name": "neutral", "returns": [0] * 5, "gauge": [0] * 5, "is_neutral": True}
    stray = ant | {"name": "stray", "team": 3, "x": [5, 5, 11, 11, 11], "y": [5] * 5, "jumps": [1.5]}
    return grid_replay(
        teams=[*world["teams"], nobody],
        units=[*world["units"], stray],
        obstacle_kinds=[{"name": "zone", "blocks": []}, {"name": "wall", "blocks": ["driving", "sight"]}],
        obstacles=[
            {"kind": 0, "x": [8], "y": [8], "radius": [12, 9, 6], "height": [0.1]},
            {"kind": 1, "x": [4], "y": [9.5], "length": [6], "width": [1], "height": [4]},
        ],
    )
