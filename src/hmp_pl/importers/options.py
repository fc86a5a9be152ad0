"""Every HMP setting that we know: its default there, and what becomes of it here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hmp_pl.importers.tasks import TASKS


@dataclass(frozen=True)
class Option:
    default: Any  # as in HMP, its type decides how a value is read
    target: str = ""  # the key or command of ours that it decides
    reason: str = ""  # or why it has no effect


Options = Mapping[str, Option]

_ALWAYS_UHMAP = "only uhmap experiments are imported"
_NO_GPU_SHARING = "runs do not share out a GPU between them"
_FROM_TEAMS = "it follows from the rosters"
_FROM_TASK = "it follows from the task"
_ACTION_FORMAT = Option("", reason="it packs actions inside HMP, and never reaches the game")
_WHOLE_MATRIX = "`hmp-pl matrix` plays every member with every choice of types"

GLOBAL: Options = {
    "note": Option("more_testing", "logger.name"),
    "seed": Option(0, "seed"),
    "num_threads": Option(64, "env.num_envs"),
    "max_n_episode": Option(200_000, "horizon_env_steps"),
    "n_parallel_frame": Option(5_000_000, "horizon_env_steps"),
    "test_interval": Option(0, "evaluation.every_env_steps"),  # both defaults follow from num_threads
    "test_epoch": Option(0, "evaluation.episodes"),
    "test_only": Option(False, "hmp-pl eval"),
    "device": Option("cuda", "trainer.accelerator"),
    "logdir": Option("", "init_from"),
    "env_name": Option("uhmap", reason=_ALWAYS_UHMAP),
    "env_path": Option("MISSION.uhmap", reason=_ALWAYS_UHMAP),
    "fold": Option(1, reason="one process steps all the worlds"),
    "report_reward_interval": Option(0, reason="metrics are written after every update"),
    "interested_team": Option(0, "side"),
    "draw_mode": Option("OFF", reason="curves go to W&B, and `hmp-pl report` draws them"),
    "backup_files": Option([], reason="a run records its commit and uncommitted changes"),
    "gpu_party": Option("off", reason=_NO_GPU_SHARING),
    "gpu_fraction": Option(1.0, reason=_NO_GPU_SHARING),
    "mt_act_order": Option("old_method", reason="it orders an array inside HMP"),
    "heartbeat_on": Option(True, reason="trainer.progress_bar shows that a run is alive"),
}

SCENARIO: Options = {
    "SubTaskSelection": Option("UhmapBreakingBad", "env"),
    "TEAM_NAMES": Option([], "algo opponent opponent.algo.name env.actions env.random_actions env.scripts"),
    "N_AGENT_EACH_TEAM": Option([10], "env.teams"),
    "MaxEpisodeStep": Option(100, "env.max_steps"),
    "StepGameTime": Option(0.5, "env.step_seconds"),
    "TimeDilation": Option(1.0, "env.unreal.time_dilation"),
    "UnrealLevel": Option("UhmapBreakingBad", "env.level env.unreal.level env.spawn.line_size"),
    "UhmapVersion": Option("2.3", "env.unreal.version"),
    "render": Option(False, "env.unreal.render"),
    "UhmapServerExe": Option("", "env.unreal.executable"),
    "UhmapRenderExe": Option("", "env.unreal.executable"),
    "UElink2editor": Option(False, "env.unreal.address"),
    "TcpAddr": Option("127.0.0.1", "env.unreal.address"),
    "UhmapPort": Option(21051, "env.unreal.address"),
    "AutoPortOverride": Option(True, reason="launched servers always get free ports"),
    "FrameRate": Option(25.6, reason="it is always 25.6 times the time dilation"),
    "CanTurnOff": Option(False, reason="evaluation starts no servers of its own"),
    "HeteAgents": Option(False, reason=_FROM_TEAMS),
    "N_TEAM": Option(1, reason=_FROM_TEAMS),
    "AGENT_ID_EACH_TEAM": Option([], reason=_FROM_TEAMS),
    "StateProvided": Option(False, reason="HMP's tasks have no global state to provide"),
    "DemoType": Option("Default", "env"),
    "n_actions": Option(25, reason=_FROM_TASK),
    "obs_vec_length": Option(23, reason=_FROM_TASK),
    "obs_n_entity": Option(11, reason=_FROM_TASK),
    "ActionFormat": _ACTION_FORMAT,
}

SUBTASK: Options = {
    "agent_list": Option([], "env.teams"),
    "obs_vec_length": SCENARIO["obs_vec_length"],
    "obs_n_entity": SCENARIO["obs_n_entity"],
    "ActionFormat": _ACTION_FORMAT,
}

PPO: Options = {
    "train_traj_needed": Option(512, "rollout.steps"),
    "lr": Option(1e-4, "algo.learning_rate"),
    "ppo_epoch": Option(16, "algo.passes"),
    "gamma": Option(0.99, "algo.gamma"),
    "tau": Option(0.95, "algo.gae_lambda"),
    "entropy_coef": Option(0.05, "algo.entropy"),
    "clip_param": Option(0.2, "algo.clip"),
    "max_grad_norm": Option(0.5, "algo.max_grad_norm"),
    "policy_resonance": Option(False, "algo.resonance.enabled"),
    "net_hdim": Option(24, "model.width"),
    "load_checkpoint": Option(False, "init_from"),
    "load_specific_checkpoint": Option("", "init_from"),
    "use_normalization": Option(True, reason="observations are always normalised"),
    "gamma_in_reward_forwarding": Option(False, "algo.forward_gamma"),
    "gamma_in_reward_forwarding_value": Option(1.0, "algo.forward_gamma"),
    "value_loss_coef": Option(1.0, reason="HMP never applies it; algo.value_weight is applied"),
    "prevent_batchsize_oom": Option(False, reason="algo.chunk_agent_steps bounds memory without dropping samples"),
    "n_entity_placeholder": Option(11, reason=_FROM_TASK),
    "debug": Option(False, reason="there is no debug mode"),
}

LEAGUE_PPO: Options = {
    **PPO,
    "hete_n_net_placeholder": Option(5, "league.capacity"),
    "hete_n_alive_frontend": Option(1, "league.frontier_types"),
    "hete_same_prob": Option(0.25, "league.frontier_prob"),
    "hete_lasted_n": Option(100, "league.newest"),
    "hete_exclude_zero_wr": Option(False, "league.exclude_zero"),
    "wait_norm_stable": Option(True, "model.warmup_updates"),
    "policy_matrix_testing": Option(False, "hmp-pl matrix"),
    "test_which_cpk": Option(1, reason=_WHOLE_MATRIX),
    "type_sel_override": Option(False, reason=_WHOLE_MATRIX),
    "type_sel_override_list": Option([], reason=_WHOLE_MATRIX),
    "allow_fast_test": Option(True, reason="an evaluation always plays all its episodes"),
    "type_agent_diff_lr": Option(False, reason="all types share one learning rate; HMP fails when this is on"),
}

RESONANCE: Options = {
    "resonance_start_at_update": Option(10, "algo.resonance.start_env_steps"),
    "yita_min_prob": Option(0.15, "algo.resonance.min_prob"),
    "yita_max": Option(0.75, "algo.resonance.max_eta"),
    "yita_shift_method": Option("-sin", "algo.resonance.schedule"),
    "yita_shift_cycle": Option(1000, "algo.resonance.cycle_env_steps"),
    "yita_inc_per_update": Option(0.0075, "algo.resonance.cycle_env_steps"),
}

SHELL: Options = {"add_avail_act": Option(True, reason="unavailable actions are always masked")}

PLACEHOLDER: Options = {key: Option("", reason="it is a placeholder") for key in ("reserve", "preserve")}
FLAG_SCRIPT: Options = {**PLACEHOLDER, "yield_step": Option(0, reason="capture_flag sets out on the first step")}

GLOBAL_SECTION = "config->GlobalConfig"
SCENARIO_SECTION = "MISSION.uhmap.uhmap_env_wrapper->ScenarioConfig"
PPO_PACKAGE = "ALGORITHM.ppo_ma"
LEAGUE_PACKAGE = "ALGORITHM.hete_league_onenet_fix"
RANDOM_MODULE = "ALGORITHM.random.foundation"
_SCRIPT_PACKAGE = "ALGORITHM.script_ai"

# By module and class, the script of ours.
SCRIPTS = {
    f"{_SCRIPT_PACKAGE}.uhmap_ls": {
        "DummyAlgorithmLinedAttack": "lined_attack",
        "DummyAlgorithmSeqFire": "seq_fire",
        "DummyAlgorithmIdle": "idle",
        "DummyAlgorithmMarch": "march",
    },
    f"{_SCRIPT_PACKAGE}.uhmap_ls_mp": {"DummyAlgorithmLinedAttack": "lined_attack"},
    f"{_SCRIPT_PACKAGE}.a_attackpost": {"AttackPostPreprogramBaseline": "attack_post"},
    f"{_SCRIPT_PACKAGE}.a_escape": {
        "EscapeGreenPreprogramBaseline": "escape_green",
        "EscapeRedPreprogramBaseline": "escape_red",
    },
    f"{_SCRIPT_PACKAGE}.a_carrier": {"AgentsWithCarrier": "carrier_assault"},
    f"{_SCRIPT_PACKAGE}.a_test_reproduce": {"TestReproduce": "paint"},
    f"{_SCRIPT_PACKAGE}.uhmap_flag": {"DummyAlgorithmCaptureFlag": "capture_flag"},
    f"{_SCRIPT_PACKAGE}.uhmap_island": {"DummyAlgorithmIdle": "air_show"},
    f"{_SCRIPT_PACKAGE}.dummy_uhmap": {"DummyAlgorithmT1": "raid", "DummyAlgorithmT2": "repel"},
    f"{_SCRIPT_PACKAGE}.uhmap_bb": {
        "DummyAlgorithmT1": "seek_landmark",
        "DummyAlgorithmT2": "guard_landmark",
        "DummyAlgorithmIdle": "stand_guard",
    },
    RANDOM_MODULE: {"DummyRandomControllerWithActionSetV1": "passive"},
}


def subtask_section(task: str) -> str:
    return f"MISSION.uhmap.SubTasks.{task}Conf->SubTaskConfig"


# By section name, less its `.py` and any `TEMP` prefix.
SECTIONS: Mapping[str, Options] = {
    GLOBAL_SECTION: GLOBAL,
    SCENARIO_SECTION: SCENARIO,
    **{subtask_section(task): SUBTASK for task in TASKS},
    f"{PPO_PACKAGE}.foundation->AlgorithmConfig": PPO,
    f"{LEAGUE_PACKAGE}.foundation->AlgorithmConfig": LEAGUE_PPO,
    **{f"{package}.shell_env->ShellEnvConfig": SHELL for package in (PPO_PACKAGE, LEAGUE_PACKAGE)},
    **{f"{package}.stage_planner->PolicyRsnConfig": RESONANCE for package in (PPO_PACKAGE, LEAGUE_PACKAGE)},
    **{
        f"{module}->{name}": FLAG_SCRIPT if module.endswith(".uhmap_flag") else PLACEHOLDER
        for module in SCRIPTS
        for name in ("DummyAlgConfig", "AlgorithmConfig")
    },
}
