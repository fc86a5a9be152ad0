"""The settings of a pymarl2 learner in our terms. With HMP's defaults they are those of `experiment=pymarl2`."""

import math
from typing import Any

from hmp_pl.config import Config
from hmp_pl.envs.catalogue import describe_env, without_servers
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.importers.options import GLOBAL_SECTION, INJECTED, INJECTED_AGENT, INJECTED_EPSILON, INJECTED_RUNNER, PYMARL
from hmp_pl.importers.sections import Document, Section, scoped

Q_LEARNERS = ("qmix", "vdn", "iql", "qplex")
_OTHER_LEARNERS = {
    **{name: name.upper() for name in ("qtran", "coma", "lica", "dop", "vmix", "ppo")},
    **dict.fromkeys(("cw_qmix", "ow_qmix"), "WQMIX"),
    "qatten": "Qatten",
}
_TABLES = {
    PYMARL["action_converter"].default: "combat",
    "ALGORITHM.common.converter->UmapActionConverterV2": "patrol",
    "ALGORITHM.common.converter->UmapActionConverterV4": "move",
}
_SHELL = "mini_shell_uhmap"
_SEQUENCE_STEPS, _BUFFER_EPISODES, _TARGET_EPISODES = 16, 5000, 200

# From pymarl2's own YAML files, which no HMP file can change.
_FIXED = {
    "algo.optimizer": "adam",
    "algo.final_learning_rate_share": 1.0,
    "algo.max_grad_norm": 10.0,
    "algo.gamma": 0.99,
    "algo.forward_gamma": None,
    "algo.mean_gain": 1.0,
    "algo.scale_rewards": False,
    "algo.mixer_width": 32,
    "algo.hyper_width": 64,
}


def pymarl_algo(section: Section) -> str:
    name = section["pymarl2_alg_select"]
    if name not in Q_LEARNERS:
        raise UserError(
            f"pymarl2_alg_select={name!r:.60} asks for {_OTHER_LEARNERS.get(name, 'another learner')}, which is "
            f"not imported; choose from {', '.join(Q_LEARNERS)}"
        )
    return str(name)


def pymarl_table(section: Section) -> str:
    if section["use_shell"] not in ("", _SHELL):
        raise UserError(f"use_shell={section['use_shell']!r:.60}: only {_SHELL} is imported")
    if (converter := section["action_converter"].strip()) not in _TABLES:
        raise UserError(unknown_name("action_converter", converter[:200], _TABLES))
    return _TABLES[converter]


def pymarl_settings(
    document: Document, section: Section, scope: str, *, rollout_steps: int, episode_steps: int, notes: list[str]
) -> dict[str, Any]:
    """`scope` is what our keys for this learner start with."""
    injected = document.nested(section, "pymarl_config_injection", INJECTED)
    core, agent, epsilon = injected[GLOBAL_SECTION], injected[INJECTED_AGENT], injected[INJECTED_EPSILON]
    injected[INJECTED_RUNNER]  # so that its resonance is refused
    section.scope = core.scope = agent.scope = epsilon.scope = scope
    algo, batch_steps = pymarl_algo(section), core.positive("batch_size") * episode_steps
    if algo in ("iql", "qplex"):
        agent.ignore("agent_rnn_hidden_dim", because="only the agent of QMIX and VDN reads it")
    settings = {
        **({"algo.name": algo, "model.name": "recurrent"} if scope else {}),
        **_FIXED,
        "algo.mixer": None if algo == "iql" else algo,
        "algo.learning_rate": 5e-4 if algo == "iql" else 1e-3,
        "algo.td_lambda": 0.0 if algo == "iql" else 0.6,
        **epsilon.unchanged("epsilon_start", "epsilon_finish"),
        "algo.epsilon_env_steps": math.ceil(epsilon.positive("epsilon_anneal_time")),
        # pymarl2 takes one step whenever each world has played an episode.
        "algo.gradient_steps": max(1, round(rollout_steps / episode_steps)),
        "algo.target_every_steps": math.ceil(_TARGET_EPISODES / document[GLOBAL_SECTION]["num_threads"]),
        "algo.sequence_steps": _SEQUENCE_STEPS,
        "algo.batch_sequences": math.ceil(batch_steps / _SEQUENCE_STEPS),
        "algo.start_env_steps": batch_steps,
        "algo.buffer_env_steps": _BUFFER_EPISODES * episode_steps,
        "model.width": 64 if algo in ("iql", "qplex") else agent["agent_rnn_hidden_dim"],
        **({"horizon_env_steps": math.ceil(core.positive("t_max"))} if "t_max" in core else {}),
    }
    state = (
        f" Its mixer reads the whole field, where state_compat={section['state_compat']!r:.20} gives HMP's "
        f"{'four zeros' if section['state_compat'] == 'pad' else 'only what the agents see'}."
    )
    notes.append(
        f"{algo} has pymarl2's settings and our recurrent network, and replays sequences of {_SEQUENCE_STEPS} steps "
        f"in place of whole episodes.{state if algo in ('qmix', 'qplex') else ''}"
    )
    return {scoped(scope, key): value for key, value in settings.items()}


def buffer_limits(config: Config, notes: list[str]) -> dict[str, Any]:
    """Room for pymarl2's buffer, in the learners whose usual limit would refuse it."""
    if not any(key.endswith("algo.buffer_env_steps") for key in config.by_key()):
        return {}
    from hmp_pl.tensors.records import bytes_per_step  # late, since it brings torch

    specs, limits = describe_env(without_servers(config.env)).teams, {}
    for team in config.learning_teams(len(specs)):
        learner, scope = config.learner(team), "" if team == config.side else "opponent."
        algo, model = learner.algo.model_dump(), learner.model.model_dump()
        if algo["name"] not in Q_LEARNERS:
            continue
        gib = algo["buffer_env_steps"] * bytes_per_step(specs[team], memory_size=model["width"] + 1) / 2**30
        if gib > algo["max_buffer_gib"]:
            limits[f"{scope}algo.max_buffer_gib"] = math.ceil(gib)
            notes.append(
                f"pymarl2's buffer of {_BUFFER_EPISODES:,} episodes will grow to {gib:.1f} GiB, in memory and on disk, "
                f"so {scope}algo.max_buffer_gib is {math.ceil(gib)}. For less, lower {scope}algo.buffer_env_steps."
            )
    return limits
