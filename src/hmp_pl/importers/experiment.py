"""An HMP experiment file in our terms."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from hmp_pl.errors import UserError
from hmp_pl.importers.jsonc import read_jsonc
from hmp_pl.importers.learner import league_settings, ppo_settings, resonance_settings
from hmp_pl.importers.named_files import backend_settings, find_weights
from hmp_pl.importers.options import BATTLES, GLOBAL, GLOBAL_SECTION, SCENARIO_SECTION, subtask_section
from hmp_pl.importers.sections import Document, Fate, Section
from hmp_pl.importers.teams import read_controllers, roster_settings

_BATTLE_LEVEL = "UhmapLargeScale"


@dataclass(frozen=True)
class Experiment:
    groups: dict[str, str]  # the option of each Hydra group
    settings: dict[str, Any]  # by dotted key
    fates: list[Fate]
    notes: list[str]
    weights: Path | None  # the HMP network that it starts from
    test_only: bool
    tests_matrix: bool


def read_experiment(source: Path, weights: Path | None = None) -> Experiment:
    """`weights` stands in for any checkpoint that the file names."""
    document = Document(read_jsonc(source))
    core, notes = document[GLOBAL_SECTION], list[str]()
    for key in ("env_name", "env_path"):
        if core[key] != GLOBAL[key].default:
            raise UserError(f"{key}={core[key]!r:.60}: only HMP's Unreal tasks ({GLOBAL[key].default}) are imported")
    if SCENARIO_SECTION not in document:
        document.fates()  # names the section if it was only misspelled
        raise UserError(f"'{source}' has no section {SCENARIO_SECTION}; is it an HMP experiment file?")
    scenario = document[SCENARIO_SECTION]
    controllers = read_controllers(scenario)
    task, has_league = scenario["SubTaskSelection"], controllers.algo == "hete_league"
    learner = document[f"{controllers.package}.foundation->AlgorithmConfig"]

    # HMP counts episodes, and we count env steps. Its own 10 v 10 battles last about half their limit.
    episode_steps = math.ceil(scenario.positive("MaxEpisodeStep") / 2)
    num_envs = core.positive("num_threads")
    settings = {
        **_run_settings(core, episode_steps, notes),
        **scenario.unchanged("MaxEpisodeStep", "StepGameTime"),
        **backend_settings(scenario, notes),
        **roster_settings(scenario, document[subtask_section(task)]),
        **ppo_settings(learner, num_envs, episode_steps),
        **(league_settings(learner) if has_league else {}),
    }
    resonance = document[f"{controllers.package}.stage_planner->PolicyRsnConfig"]
    settings |= resonance_settings(resonance, num_envs * settings["rollout.steps"])
    weights = weights or find_weights(source, core, learner, notes)
    notes += _differences(scenario, episode_steps)
    groups = {"env": BATTLES[task], "opponent": controllers.opponent, "model": "published", "algo": controllers.algo}
    tests_matrix = has_league and learner["policy_matrix_testing"]
    return Experiment(groups, settings, document.fates(), notes, weights, core["test_only"], tests_matrix)


def _run_settings(core: Section, episode_steps: int, notes: list[str]) -> dict[str, Any]:
    num_envs = core["num_threads"]
    test_interval = core.positive("test_interval") if "test_interval" in core else 4 * num_envs
    if core["note"] == MISSING:
        core.ignore("note", because=f"Hydra reads {MISSING} as no value")
    if "seed" not in core:
        notes.append("The file has no seed, so HMP would draw one. Here it is 0; add seed=N for another.")
    return {
        **core.unchanged("seed", "note", "num_threads"),
        "horizon_env_steps": min(
            core.positive("max_n_episode") * episode_steps, core.positive("n_parallel_frame") * num_envs
        ),
        "evaluation.every_env_steps": test_interval * episode_steps,
        "evaluation.episodes": core["test_epoch"] if "test_epoch" in core else max(32, num_envs),
        "trainer.accelerator": _accelerator(core["device"], notes),
    }


def _accelerator(device: str, notes: list[str]) -> str:
    if device == "cpu":
        return "cpu"
    if not (cuda := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise UserError(f"device={device!r:.60}: should be cpu, cuda or cuda:N")
    choice = f" To choose GPU {cuda[1]}, set CUDA_VISIBLE_DEVICES={cuda[1]}." if cuda[1] else ""
    notes.append(f"The device {device} became trainer.accelerator=auto: a GPU if there is one, else the CPU.{choice}")
    return "auto"


def _differences(scenario: Section, episode_steps: int) -> list[str]:
    notes = [f"Counts of episodes became env steps, at {episode_steps} an episode: half of MaxEpisodeStep."]
    level, version = scenario["UnrealLevel"], scenario["UhmapVersion"]
    if (level, version) != (_BATTLE_LEVEL, "3.5"):
        notes.append(
            f"The level {level!r} and version {version!r} reach only Unreal. "
            f"The native simulator plays {_BATTLE_LEVEL} by the rules of 3.5."
        )
    return notes
