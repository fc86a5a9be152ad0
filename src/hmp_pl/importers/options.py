"""Every HMP setting that we know: its default there, and what becomes of it here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hmp_pl.importers.tasks import TASKS

UNREAL_MAP, HMP2G = "unreal-map", "hmp2g"


@dataclass(frozen=True)
class Option:
    default: Any  # as in HMP, its type decides how a value is read; None takes any
    target: str = ""  # the key or command of ours that it decides
    reason: str = ""  # or why it has no effect
    refusal: str = ""  # what any value but the default asks for, if we lack that
    only_in: str = ""  # the one repository that has it


Options = Mapping[str, Option]

_ALWAYS_UHMAP = "only uhmap experiments are imported"
_NO_GPU_SHARING = "runs do not share out a GPU between them"
_FROM_TEAMS = "it follows from the rosters"
_FROM_TASK = "it follows from the task"
_ACTION_FORMAT = Option("", reason="it packs actions inside HMP, and never reaches the game")
_WHOLE_MATRIX = "`hmp-pl matrix` plays every member with every choice of types"
_INTERNAL = Option(None, reason="HMP fills it in by itself")
_UPLOADS = "results go to W&B, and nowhere else"
_REPORTS = "metrics are those of whole teams"
_RESUMING = Option(False, reason="`hmp-pl train resume=RUN` continues a run")
_OTHER_NETWORK = "neither of the two networks reads it"
_UNREAD = "HMP never reads it"


def _task_fact(value: bool, fact: str) -> Option:
    return Option(value, reason=f"in every task, {fact}", refusal=f"says otherwise, but in every task {fact}")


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
    "train_time_testing": Option(True, "evaluation.every_env_steps"),
    "align_episode": Option(True, reason="each episode is the same game whether or not its world waits for the others"),
    "use_float64": Option(False, reason="networks always compute in float32"),
    "mt_parallel": Option(False, reason="it only chooses the processes in which the teams decide"),
    "activate_logger": Option(True, reason="a run always writes its metrics"),
    "test_logger": Option("", reason="`hmp-pl eval` prints its results"),
    "interested_agent_num": Option(50, reason=_REPORTS),
    "interested_agent_uid": Option(None, reason=_REPORTS),
    "allow_res_upload": Option(True, reason=_UPLOADS),
    "upload_after_test": Option(False, reason=_UPLOADS),
    "remote_server_ops": Option(None, reason="no other machine is contacted; docs/scaling.md covers clusters"),
    "manual_gpu_ctl": Option(False, reason=_NO_GPU_SHARING),
    **dict.fromkeys(("resume_mod", "recall_previous_session"), _RESUMING),
    **dict.fromkeys(("ScenarioConfig", "cfg_ready", "data_logger", "hmap_logger", "machine_info"), _INTERNAL),
}

SCENARIO: Options = {
    "SubTaskSelection": Option("UhmapBreakingBad", "env"),
    "TEAM_NAMES": Option([], "algo opponent opponent.algo.name env.actions env.random_actions env.scripts"),
    "N_AGENT_EACH_TEAM": Option([10], "env.teams"),
    "MaxEpisodeStep": Option(100, "env.max_steps"),
    "StepGameTime": Option(0.5, "env.step_seconds"),
    "TimeDilation": Option(1.0, "env.unreal.time_dilation"),
    "UnrealLevel": Option("UhmapBreakingBad", "env.level env.unreal.level env.spawn.line_size"),
    "UhmapVersion": Option(None, "env.unreal.version env.assumptions.version"),
    "render": Option(False, "env.unreal.render"),
    "UhmapServerExe": Option("", "env.unreal.executable"),
    "UhmapRenderExe": Option("", "env.unreal.executable"),
    "UElink2editor": Option(False, reason="only you may choose a host; for an editor link, a note says what to add"),
    "TcpAddr": Option("127.0.0.1", reason="only you may choose a host"),
    "UhmapPort": Option(21051, reason="only you may choose a host"),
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
    "ActAsUnity": _task_fact(False, "each unit has an action of its own"),
    "ObsAsUnity": _task_fact(False, "each unit has an observation of its own"),
    "RewardAsUnity": _task_fact(True, "a team shares one reward"),
    "EntityOriented": _task_fact(True, "an observation is a list of entities"),
    "AvailActProvided": _task_fact(False, "the learner works out the legal actions"),
    "SubTaskConfig": _INTERNAL,
    "UhmapStartCmd": Option(None, reason=_UNREAD),
    "js_render": Option(False, reason="`hmp-pl replay` draws an episode", only_in=HMP2G),
}

SUBTASK: Options = {
    "agent_list": Option([], "env.teams"),
    "obs_vec_length": SCENARIO["obs_vec_length"],
    "obs_n_entity": SCENARIO["obs_n_entity"],
    "ActionFormat": _ACTION_FORMAT,
}
_PROPERTIES: Options = {"AgentPropertyDefaults": Option({}, reason="it repeats HMP's own, wherever play is concerned")}
# Each task has defaults of its own for these, which its file holds.
_SIGHT: Options = {
    "OBS_RANGE_PYTHON_SIDE": Option(0.0, "env.observation.range", only_in=HMP2G),
    "MAX_NUM_ALL_OBS": Option(0, "env.observation.allies", only_in=HMP2G),
    "MAX_NUM_OPP_OBS": Option(0, "env.observation.enemies", only_in=HMP2G),
}
_SIGHT_AND_OBJECTS = {**_SIGHT, "MAX_OBJ_NUM_ACCEPT": Option(0, "env.observation.objects", only_in=HMP2G)}
TUNING: Mapping[str, Options] = {
    **dict.fromkeys(("UhmapLargeScale", "UhmapFormation", "UhmapFlagCapture"), _SIGHT_AND_OBJECTS),
    "UhmapCarrier": {**_SIGHT_AND_OBJECTS, "N_Carrier": Option(1, "env.units.drone.carriers", only_in=HMP2G)},
    "UhmapEscape": {**_SIGHT, "LaserDmg": Option(0.0, "env.units.tank.laser_damage", only_in=HMP2G)},
}
_MORE_OF_SUBTASK: Mapping[str, Options] = {
    **{
        f"Uhmap{task}": _PROPERTIES
        for task in ("AttackPost", "Escape", "Intercept", "JustAnIsland", "PreyPredator", "Reproduce", "Waterdrop")
    },
    "UhmapBreakingBad": {"empty": Option(None, reason="it is a placeholder")},
}

_LEARNER: Options = {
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
    "gamma_in_reward_forwarding_value": Option(0.99, "algo.forward_gamma"),
    "value_loss_coef": Option(0.1, reason="HMP never applies it; algo.value_weight is applied"),
    "prevent_batchsize_oom": Option(False, reason="algo.chunk_agent_steps bounds memory without dropping samples"),
    "n_entity_placeholder": Option(11, reason=_FROM_TASK),
    "n_pieces_batch_division": Option(
        1,
        reason="each pass takes the whole batch",
        refusal="splits the batch, which HMP's learner does not allow; after the import, algo.minibatches does",
    ),
    "add_prob_loss": Option(False, reason="HMP never adds that term to its loss"),
    "use_avail_act": Option(True, reason="unavailable actions are always masked, as in HMP"),
    "TakeRewardAsUnity": Option(False, reason="every agent gets its team's reward"),
    "ConfigOnTheFly": Option(True, reason="a running job always reads its tune.yaml"),
    "dual_conc": Option(True, reason=_OTHER_NETWORK),
    "n_agent": _INTERNAL,
}
_DEBUG = Option(False, reason="there is no debug mode")
_IGNORE_TEST = Option(False, reason="it does not bear on training; `hmp-pl eval` plays any test")

PPO: Options = {
    **_LEARNER,
    "entity_distinct": _INTERNAL,
    "debug": replace(_DEBUG, only_in=UNREAL_MAP),
    "ignore_test": replace(_IGNORE_TEST, only_in=HMP2G),
}

LEAGUE_PPO: Options = {
    **_LEARNER,
    "debug": _DEBUG,
    "ignore_test": _IGNORE_TEST,
    "n_focus_on": Option(2, reason=_OTHER_NETWORK),
    "hete_thread_align": Option(False, reason="each world draws its own teammates, as in HMP"),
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
_SETS_OUT = "capture_flag sets out on the first step"
FLAG_SCRIPT: Options = {
    **PLACEHOLDER,
    "yield_step": Option(0, reason=_SETS_OUT, refusal=f"holds the script back, and {_SETS_OUT}", only_in=HMP2G),
}

_SCALED = Option(False, reason="the network always scales its inputs")
_RUNNER = Option("", reason="it only chooses how HMP and pymarl2 exchange steps")
_NOT_PASSED_ON = "HMP never passes it on to pymarl2"
PYMARL: Options = {
    "pymarl2_alg_select": Option("qmix", "algo.mixer"),
    "pymarl_config_injection": Option({}, "the sections within it"),
    "action_converter": Option("ALGORITHM.common.converter->LegacyUmapActionConverter", "env.actions", only_in=HMP2G),
    "state_compat": Option("pad", reason="a mixer always reads the whole field"),
    "use_shell": Option("", reason="every learner gets the task's observations and legal actions"),
    "use_shell_normalization": _SCALED,
    "pymarl2_runner_select": _RUNNER,
    "load_checkpoint": Option(False, reason=_NOT_PASSED_ON),
    "load_specific_checkpoint": Option("", reason=_NOT_PASSED_ON),
}

GLOBAL_SECTION = "config->GlobalConfig"
SCENARIO_SECTION = "MISSION.uhmap.uhmap_env_wrapper->ScenarioConfig"
PPO_PACKAGE = "ALGORITHM.ppo_ma"
PYMARL_MODULE = "ALGORITHM.pymarl2_compat.pymarl2_compat"
LEAGUE_PACKAGE = "ALGORITHM.hete_league_onenet_fix"
RANDOM_MODULE = "ALGORITHM.random.foundation"
SCRIPT_SECTIONS = ("DummyAlgConfig", "AlgorithmConfig")
_SCRIPT_PACKAGE = "ALGORITHM.script_ai"

# By module and class, the script of ours.
SCRIPTS = {
    f"{_SCRIPT_PACKAGE}.uhmap_ls": {
        "DummyAlgorithmLinedAttack": "lined_attack",
        "HomoAlgorithmLinedAttack": "lined_attack_fourths",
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
    **{subtask_section(task): {**SUBTASK, **_MORE_OF_SUBTASK.get(task, {}), **TUNING.get(task, {})} for task in TASKS},
    f"{PPO_PACKAGE}.foundation->AlgorithmConfig": PPO,
    f"{LEAGUE_PACKAGE}.foundation->AlgorithmConfig": LEAGUE_PPO,
    f"{PYMARL_MODULE}->AlgorithmConfig": PYMARL,
    **{f"{package}.shell_env->ShellEnvConfig": SHELL for package in (PPO_PACKAGE, LEAGUE_PACKAGE)},
    **{f"{package}.stage_planner->PolicyRsnConfig": RESONANCE for package in (PPO_PACKAGE, LEAGUE_PACKAGE)},
    **{
        f"{module}->{name}": FLAG_SCRIPT if module.endswith(".uhmap_flag") else PLACEHOLDER
        for module in SCRIPTS
        for name in SCRIPT_SECTIONS
    },
}

INJECTED_AGENT = "controllers.my_n_controller->PymarlAlgorithmConfig"
INJECTED_EPSILON = "components.action_selectors->EpsilonGreedyConfig"
INJECTED_RUNNER = "runners.efficient_parallel_runner->ParallelRunnerConf"

# The sections of pymarl2's own process, which `pymarl_config_injection` holds.
INJECTED: Mapping[str, Options] = {
    GLOBAL_SECTION: {
        "batch_size": Option(128, "algo.batch_sequences algo.start_env_steps"),
        "t_max": Option(1e12, "horizon_env_steps"),
        "load_checkpoint": Option(
            False, reason="no checkpoint is to be loaded", refusal="loads pymarl2's network, which cannot be imported"
        ),
        "runner": _RUNNER,
        "device": Option("", reason="the file's own GlobalConfig decides trainer.accelerator"),
        **{key: GLOBAL[key] for key in ("use_float64", "manual_gpu_ctl", "gpu_fraction", "cfg_ready")},
        **dict.fromkeys(
            (
                *("HmpRoot", "ExpNote", "draw_mode", "logdir", "n_thread", "seed", "activate_logger"),
                *("train_time_testing", "test_interval", "test_only", "test_epoch", "compat_windows_port"),
            ),
            _INTERNAL,
        ),
    },
    INJECTED_AGENT: {
        "agent_rnn_hidden_dim": Option(64, "model.width"),
        "use_normalization": _SCALED,
        "use_vae": Option(False, reason="it is off", refusal="puts an autoencoder before the agent, and we have none"),
        "DEBUG_DETACH_INPUTS": Option(False, reason="it is off", refusal="blinds the agents"),
        **dict.fromkeys(
            ("hidden_shape", "encoded_dim", "kld_loss_weight", "recons_loss_weight", "vae_lr_ratio"),
            Option(None, reason="use_vae is false"),
        ),
    },
    INJECTED_EPSILON: {
        "epsilon_start": Option(1.0, "algo.epsilon"),
        "epsilon_finish": Option(0.05, "algo.final_epsilon"),
        "epsilon_anneal_time": Option(1e5, "algo.epsilon_env_steps"),
    },
    INJECTED_RUNNER: {
        "use_eppr": Option(False, reason="it is off", refusal="asks for policy resonance, which no Q-learner has here"),
        "eppr_prob": Option(0.0025, reason="use_eppr is false"),
    },
}
