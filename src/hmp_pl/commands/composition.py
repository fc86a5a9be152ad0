"""From Hydra overrides to a checked config, with Hydra's errors put in a user's terms."""

import inspect
import math
import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.config_source import ConfigSource
from omegaconf import DictConfig, ListConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from pydantic_core import to_jsonable_python

from hmp_pl.commands.labels import refuse_merged_options, with_true_names
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.config.algo import algorithms
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.extras import missing_extra
from hmp_pl.plugins import load_plugins
from hmp_pl.presets import preset_values
from hmp_pl.runs.folder import unique_name
from hmp_pl.settings import field_of

CONFIG_MODULE = "hmp_pl.conf"
HYDRA_VERSION = "1.3"
_LEARNER_GROUPS = ("algo", "model", "league")
# Sections with keys that the YAML files may lack, before which Hydra would want a +. The schema still checks them.
_OPEN_SECTIONS = (
    r"opponent\.(algo|model|league|teams|learners)|model\.options|trainer|callbacks"
    r"|env\.(kwargs|parts|heads|units|spawn|reward|result|observation|assumptions|curriculum)"
)
_OPEN_KEY = re.compile(rf"(({_OPEN_SECTIONS})\.[^=]+|opponent\.teams|env\.(kwargs|parts|heads|curriculum))=")


def _share_of(total: object, share: float) -> object:
    """A bad total is passed on as 1, so that only the key that holds it is reported."""
    return max(1, int(total * share)) if isinstance(total, int | float) and abs(total) < 1e30 else 1


def _per_world(env_steps: int, num_envs: object) -> int:
    return math.ceil(env_steps / num_envs) if isinstance(num_envs, int | float) and 1 <= num_envs < 1e30 else 1


def _worlds(backend: object, address: object, native: int, launched: int) -> int:
    if backend != "unreal":
        return native
    if not address:
        return launched
    return len(address) if isinstance(address, ListConfig) else 1


OmegaConf.register_new_resolver("worlds", _worlds, replace=True)
OmegaConf.register_new_resolver("per_world", _per_world, replace=True)
OmegaConf.register_new_resolver("share_of", _share_of, replace=True)
UNNAMED_SWEEP = f"outputs/sweep_{unique_name()}"
OmegaConf.register_new_resolver(
    "sweep_dir", lambda run_dir: str(Path(str(run_dir or UNNAMED_SWEEP)).expanduser()), replace=True
)


# Hydra would take a byte-order mark for the start of the content, and miss a "# @package" line behind it.
_read_header = ConfigSource._get_header_dict
ConfigSource._get_header_dict = staticmethod(  # type: ignore[method-assign]
    lambda config_text: _read_header(config_text.removeprefix("\ufeff"))
)


def group_options(group: str) -> dict[str, str]:
    """The built-in options of a config group, each with the first comment of its file."""
    options = {}
    for file in sorted((resources.files(CONFIG_MODULE) / group).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".yaml") and not file.name.startswith("_"):
            comment = re.search(r"^# (?!@package)(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            options[file.name.removesuffix(".yaml")] = comment[1] if comment else ""
    return options


def plugin_algorithms() -> list[str]:
    return [name for name, algorithm in algorithms().items() if not algorithm.is_built_in]


def offer_plugin_algorithms() -> None:
    """Makes each an option of the `algo` group, with the defaults of its settings class over those of any preset."""
    # Hydra merges a user's file of the same name over ours, which is what they mean by it.
    warnings.filterwarnings("ignore", r"\s*'algo/\w+' is validated against ConfigStore schema")
    for name in plugin_algorithms():
        if name in group_options("algo"):
            raise UserError(f"the algorithm name '{name}' is taken by one that comes with hmp_pl; choose another")
        settings = algorithms()[name].settings
        own = [cls for cls in settings.__mro__ if not (settings.preset and cls.__module__.startswith("hmp_pl."))]
        declared = {key for cls in own for key in inspect.get_annotations(cls)}
        values = {
            key: "???" if field.is_required() else to_jsonable_python(field.get_default(call_default_factory=True))
            for key, field in settings.model_fields.items()
            if key in declared
        }
        start = preset_values("algo", settings.preset) if settings.preset else {}
        ConfigStore.instance().store(name, start | values | {"name": name, "kind": name}, group="algo")


def _explain(error: Exception) -> str:
    text = str(error).strip()
    if isinstance(error, UnicodeError):
        return "a config file is not UTF-8 text; save your YAML files as UTF-8"
    if text.startswith("Config group override must be"):
        return "a config group cannot be null; write logger=none or league=none, or choose one from `hmp-pl list`"
    if isinstance(error, MissingConfigException):
        for extra in ("optuna", "joblib", "submitit"):
            installed = any(extra in option for option in error.options or ())
            if extra in str(error.missing_cfg_file).partition("hydra/")[2] and not installed:
                return missing_extra("this sweep", extra)
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group == "opponent" and name in script_names():
            return f"'{name}' is a plugin's script, which has no config file; write opponent.name={name}"
        return unknown_name(group, name, [option for option in error.options if not option.startswith("_")])
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}; write key=value, and quote odd values like 'resume=\"my run (2)\"'"
    if key := re.match(r"Could not override '([^']+)'", text):
        # Hydra suggests a leading +, which would only move the error.
        return _explain_unknown_key(key[1])
    return " ".join(text.split("\n    full_key")[0].split("\nConfig search path")[0].split())


def _explain_unknown_key(key: str) -> str:
    known = {*load_config().by_key(), "experiment", "sweep", "debug", "callbacks"}
    section, _, last = key.rpartition(".")
    if section == "rollout" and last in RayRolloutSettings.model_fields:
        return f"{key} needs rollout=ray"
    siblings = {name for name in known if name.rpartition(".")[0] == section and name != key}
    return unknown_name("key", key, siblings or {name.partition(".")[0] for name in known} - {key})


@contextmanager
def hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        raise UserError(_explain(error)) from None
    except ValueError as error:
        # Hydra reports some mistakes in overrides and defaults lists as plain ValueErrors.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith(("hydra.", "omegaconf.")):
            raise
        raise UserError(_explain(error)) from None


def with_open_keys(overrides: Sequence[str]) -> list[str]:
    # As a name, a further learner's option survives an override of one of its keys.
    named = (re.sub(r"^(opponent\.(teams\.\d+\.)?(algo|model|league))=(?=\w)", r"\1.name=", one) for one in overrides)
    return [f"++{override}" if _OPEN_KEY.match(override) else override for override in named]


def checked(composed: DictConfig) -> Config:
    if "experiment" in composed:
        raise UserError("an experiment file must start with the line '# @package _global_'")
    values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    if isinstance(opponent := values.get("opponent"), dict) and opponent.get("kind") == "learner":
        opponent |= _learner_sections(values, opponent, values)
        if isinstance(teams := opponent.get("teams"), dict):
            opponent["teams"] = {
                str(team): own | _learner_sections(opponent, own, values) if isinstance(own, dict) else own
                for team, own in teams.items()
            }
    values.pop("for_env", None)
    return Config.parse(values)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def _env_choice(env: Any) -> list[str]:
    """An environment's preset may set values of whichever model is chosen."""
    options = [option for key in ("name", "kind") if (option := str(field_of(env, key))) in group_options("env")]
    return [f"env={option}" for option in options[:1]]


def _learner_sections(inherited: dict[str, Any], own: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """A further learner lists only what differs. A group's option, by itself or as `name`, replaces the base."""
    base, changes = {group: inherited.get(group) for group in _LEARNER_GROUPS}, {}
    for group in _LEARNER_GROUPS:
        given = own.get(group, {})
        name = given.get("name") if isinstance(given, dict) else given
        changes[group] = given if isinstance(given, dict) else {}
        if group == "league":  # its options have no such key
            changes[group] = {key: value for key, value in changes[group].items() if key != "name"}
        if isinstance(name, str) and name in (*group_options(group), *(plugin_algorithms() if group == "algo" else ())):
            horizon = root["horizon_env_steps"]
            preset, _ = _compose([*_env_choice(root.get("env")), f"{group}={name}", f"horizon_env_steps={horizon}"])
            preset["for_env"] = root.get("for_env", {})
            # As on the command line, an algorithm brings its league with it.
            for section in (group, "league") if group == "algo" else (group,):
                base[section] = OmegaConf.to_container(preset[section], resolve=True)
        elif group == "model" and isinstance(given, dict) and name is not None:
            base[group] = {}
        elif name is not None:
            raise UserError(unknown_name(f"{group} for the opponent", str(name), group_options(group)))
    return _merged(base, changes)


def compose_with_choices(config_name: str, overrides: Sequence[str]) -> tuple[DictConfig, dict[str, Any]]:
    """The config, and the option that it has from each group."""
    composed = compose(config_name, list(overrides), return_hydra_config=True)
    choices = dict(composed.hydra.runtime.choices)
    with open_dict(composed):
        del composed["hydra"]
    return composed, choices


@contextmanager
def own_hydra() -> Iterator[None]:
    """Hydra allows one instance at a time, and the caller may be inside another."""
    load_plugins()
    offer_plugin_algorithms()
    outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_module(CONFIG_MODULE, version_base=HYDRA_VERSION):
            yield
    finally:
        GlobalHydra.instance().hydra = outer


def _compose(overrides: Sequence[str]) -> tuple[DictConfig, dict[str, Any]]:
    with own_hydra():
        return compose_with_choices("config", with_open_keys(overrides))


def config_for_task(task: EnvSettings, overrides: Sequence[str]) -> Config:
    """With the values that the task's nearest preset gives the learner."""
    with hydra_errors():
        composed, _ = _compose([*_env_choice(task), *overrides])
        with open_dict(composed):
            composed["env"] = {"num_envs": task.num_envs}
        # Past Hydra, which would evaluate whatever a checkpoint's text holds.
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    return Config.parse({key: value for key, value in values.items() if key != "for_env"} | {"env": task.model_dump()})


def usual_worlds(task: EnvSettings) -> int:
    """As many as the task's nearest preset steps together."""
    with hydra_errors():
        return int(_compose(_env_choice(task))[0].env.num_envs)


def load_config(overrides: Sequence[str] = ()) -> Config:
    """The config that `hmp-pl train` would use for these overrides."""
    refuse_merged_options(overrides)
    with hydra_errors():
        composed, choices = _compose(overrides)
        return with_true_names(checked(composed), overrides, choices)
