"""An HMP learner's settings in our terms."""

import math
from typing import Any

from hmp_pl.errors import UserError, unknown_name
from hmp_pl.importers.sections import Document, Section, scoped
from hmp_pl.importers.teams import Learner

_SCHEDULES = {"-cos": "cos", "-sin": "sin", "slow-inc": "ramp"}

# What HMP has no setting for, where our defaults differ from it.
_AS_IN_HMP = {
    "algo.optimizer": "adam",
    "algo.final_learning_rate_share": 1.0,
    "algo.final_entropy_share": 1.0,
    "algo.step_cost": 0.0,
    "algo.minibatches": 1,
}


def algorithm_section(document: Document, learner: Learner) -> Section:
    return document[f"{learner.module}->AlgorithmConfig"]


def rollout_steps(algorithm: Section, num_envs: int, episode_steps: int) -> int:
    return -(-algorithm.positive("train_traj_needed") * episode_steps // num_envs)


def learner_settings(document: Document, learner: Learner, env_steps_per_update: int, scope: str) -> dict[str, Any]:
    """`scope` is what our keys for this learner start with."""
    algorithm = algorithm_section(document, learner)
    resonance = document[f"{learner.module.removesuffix('.foundation')}.stage_planner->PolicyRsnConfig"]
    algorithm.scope = resonance.scope = scope
    settings = {
        # With these named, a second learner starts from their presets and inherits nothing from the first.
        **({"algo.name": learner.algo, "model.name": learner.model} if scope else {}),
        **_ppo_settings(algorithm),
        **(_league_settings(algorithm) if learner.algo == "hete_league" else {}),
        **_resonance_settings(resonance, env_steps_per_update),
    }
    return {scoped(scope, key): value for key, value in settings.items()}


def forwarding_settings(learner: Section, *, sees_objects: bool) -> dict[str, Any]:
    """HMP moves a dead agent's rewards back to its last living step, and discounts them only if asked."""
    switch, value = "gamma_in_reward_forwarding", "gamma_in_reward_forwarding_value"
    if sees_objects:
        reason = "HMP never applies it where agents see a key object; algo.forward_gamma discounts the dead"
        learner.ignore(switch, value, because=reason)
        return {}
    if not learner[switch]:
        learner.ignore(value, because=f"{switch} is false")
    return {f"{learner.scope}algo.forward_gamma": learner[value] if learner[switch] else 1.0}


def _ppo_settings(learner: Section) -> dict[str, Any]:
    if not learner["use_normalization"]:
        raise UserError("use_normalization is false, and hmp_pl has no published network without it; set it to true")
    same = ("lr", "ppo_epoch", "gamma", "tau", "entropy_coef", "clip_param", "max_grad_norm", "net_hdim")
    return {
        **learner.unchanged(*same, "policy_resonance"),
        # Our statistics stay fixed through a collect, so the first one can only serve to gather them.
        "model.warmup_updates": 1,
        **_AS_IN_HMP,
    }


def _league_settings(learner: Section) -> dict[str, Any]:
    return {
        "league.capacity": learner.positive("hete_n_net_placeholder") - 1,  # one slot is the frontier's
        **learner.unchanged("hete_n_alive_frontend", "hete_same_prob", "hete_lasted_n", "hete_exclude_zero_wr"),
        "league.keep_best": False,
        "model.warmup_updates": 2 if learner["wait_norm_stable"] else 1,
    }


def _resonance_settings(resonance: Section, env_steps_per_update: int) -> dict[str, Any]:
    method = resonance["yita_shift_method"]
    if method not in _SCHEDULES:
        raise UserError(unknown_name("yita_shift_method", method[:100], _SCHEDULES))
    if method == "slow-inc":
        resonance.ignore("yita_shift_cycle", because="the slow-inc schedule has no cycle")
        cycle = resonance["yita_max"] / resonance.positive("yita_inc_per_update") * env_steps_per_update
        if not math.isfinite(cycle):
            raise UserError(f"yita_inc_per_update={resonance['yita_inc_per_update']} never reaches yita_max; raise it")
    else:
        resonance.ignore("yita_inc_per_update", because="only the slow-inc schedule reads it")
        cycle = resonance.positive("yita_shift_cycle") * env_steps_per_update
    return {
        "algo.resonance.schedule": _SCHEDULES[method],
        **resonance.unchanged("yita_max", "yita_min_prob"),
        "algo.resonance.start_env_steps": resonance["resonance_start_at_update"] * env_steps_per_update,
        "algo.resonance.cycle_env_steps": max(1, round(cycle)),
    }
