"""Draws the pictures of the tasks again, as `hmp-pl replay` draws a GIF: those that are named, or else all."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from hmp_pl.commands.arguments import make_contest
from hmp_pl.replay.battle.gif import pictures
from hmp_pl.replay.contests import record_contest
from hmp_pl.runs.players import Contestant
from hmp_pl.schema.plugins import VARIABLE, load_plugins

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

# The script of team 0, that of the others, and the moment shown.
SCENES = {
    "adversial": ("lined_attack", None, 13.5),
    "large_scale": ("lined_attack", "seq_fire", 12.5),
    "huge": ("lined_attack", "seq_fire", 14),
    "three_teams": ("lined_attack", None, 20),
    "prey_predator": ("random", "chase", 18.5),
    "intercept": ("chase", "random", 14),
    "waterdrop": ("random", "chase", 4.5),
    "attack_post": ("attack_post", None, 17.5),
    "escape": ("seq_fire", None, 15),
    "carrier": ("carrier_assault", None, 18),
    "formation": ("random", None, 14),
    "flag_capture": ("capture_flag", None, 10.5),
    "breaking_bad": ("raid", None, 14),
    "reproduce": ("paint", None, 2),
    "just_an_island": ("air_show", None, 400),
    "just_an_island_attack": ("air_attack", None, 1200),
    "cover": ("lined_attack_fourths", None, 12.5),
    "safe_zone": ("lined_attack", None, 40.5),
}

for name in sys.argv[1:] or SCENES:
    script, opponent, time = SCENES[name]
    if is_example := (EXAMPLES / f"{name}.py").is_file():
        os.environ[VARIABLE] = str(EXAMPLES / f"{name}.py")
        load_plugins()
    env = name if is_example else f"uhmap_{name}"
    contest = make_contest(Contestant(script), opponent=opponent, env=env, config_dir=EXAMPLES / "conf")
    if time > 150:  # the rest of an air show would only take long
        contest = replace(contest, task=contest.task.model_copy(update={"max_steps": int(1.25 * time)}))
    (picture,) = pictures(record_contest(contest, seed=0, episode=0), [time])
    picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
