"""From Hydra overrides to a checked config, with Hydra's errors put in a user's terms."""

import itertools
import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from typing import Any

import yaml
from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.config_source import ConfigSource
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from hmp_pl.commands.labels import refuse_merged_options, with_true_names
from hmp_pl.commands.plugin_presets import extend_preset, offer_plugin_algorithms, plugin_algorithms
from hmp_pl.commands.resolvers import register_resolvers
from hmp_pl.config import Config, RayRolloutSettings
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import load_plugins
from hmp_pl.schema.presets import is_shipped, shipped_text
from hmp_pl.schema.settings import field_of, flatten
from hmp_pl.system.extras import missing_extra

CONFIG_MODULE = "hmp_pl.conf"
HYDRA_VERSION = "1.3"
_LEARNER_GROUPS = ("algo", "model", "league")
# Sections with keys that the YAML files may lack, before which Hydra would want a +. The schema still checks them.
_OPEN_SECTIONS = (
    r"opponent\.(algo|model|league|teams|learners)|model\.options|trainer|callbacks"
    r"|env\.(kwargs|parts|heads|units|spawn|reward|result|observation|assumptions|curriculum|neutrals|obstacles|rules)"
)
_OPEN_KEY = re.compile(
    rf"(({_OPEN_SECTIONS})\.[^=]+|opponent\.teams|env\.(kwargs|parts|heads|curriculum|neutrals|obstacles|rules))="
)


# Their entries have the user's own names, and null takes out one or all.
_NAMED = r"env\.(?:obstacles|neutrals|rules|reward\.terms)"
REMOVAL = re.compile(rf"\+*({_NAMED}(\.\w+)?)=null")


def _read_header(config_text: str) -> dict[str, str | None]:
    """Hydra would miss a "# @package" line behind a byte-order mark, a `---` or another comment."""
    lines = (line.strip().removeprefix("---").strip() for line in config_text.removeprefix("\ufeff").splitlines())
    preamble = itertools.takewhile(lambda line: line[:1] in ("", "#", "%"), lines)
    packages = (found[1] for line in preamble if (found := re.match(r"#\s*@package\s+(\S+)", line)))
    return {"package": next(packages, None)}


ConfigSource._get_header_dict = staticmethod(_read_header)  # type: ignore[method-assign]
register_resolvers()


def group_options(group: str) -> dict[str, str]:
    """The built-in options of a config group, each with the first comment of its file."""
    options = {}
    for file in sorted((resources.files(CONFIG_MODULE) / group).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".yaml") and not file.name.startswith("_"):
            comment = re.search(r"^# (?!@package)(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            options[file.name.removesuffix(".yaml")] = comment[1] if comment else ""
    return options


def _explain(error: Exception, overrides: Sequence[str]) -> str:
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
        return _explain_unknown_key(key[1], overrides)
    if key := re.search(r"Interpolation key '([^']+)' not found", text):
        return f"{getattr(error, 'full_key', 'a value')} is taken from {key[1]}, and there is no such key"
    text = re.sub(
        r"^(\w+ raised while resolving interpolation: )*UserError raised while resolving interpolation: ", "", text
    )
    return " ".join(text.split("\n    full_key")[0].split("\nConfig search path")[0].split())


def _choices_in(overrides: Sequence[str]) -> list[str]:
    """Those that choose one of our options, or a plugin's."""
    pairs = (override.partition("=")[::2] for override in overrides)
    return [
        f"{group}={option}"
        for group, option in pairs
        if group.isidentifier() and (is_shipped(group, option) or (group == "algo" and option in plugin_algorithms()))
    ]


def _explain_unknown_key(key: str, overrides: Sequence[str]) -> str:
    """Offers the keys of the options that were chosen."""
    values: Any = OmegaConf.to_container(_compose(_choices_in(overrides))[0])
    known = {*flatten(values), "experiment", "sweep", "debug", "callbacks"}
    section, _, last = key.rpartition(".")
    if section == "rollout" and last in RayRolloutSettings.model_fields:
        return f"{key} needs rollout=ray"
    siblings = {name for name in known if name.rpartition(".")[0] == section and name != key}
    within = (name.removeprefix(f"{section}.") for name in known if name.startswith(f"{section}."))
    siblings = siblings or {f"{section}.{name.partition('.')[0]}" for name in within} - {key}
    return unknown_name("key", key, siblings or {name.partition(".")[0] for name in known} - {key})


@contextmanager
def hydra_errors(overrides: Sequence[str] = ()) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        raise UserError(_explain(error, overrides)) from None
    except ValueError as error:
        # Hydra reports some mistakes in overrides and defaults lists as plain ValueErrors.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith(("hydra.", "omegaconf.")):
            raise
        raise UserError(_explain(error, overrides)) from None


def emptying(override: str) -> str:
    """Hydra would merge an empty dict into such a section, and so change nothing."""
    return re.sub(rf"^(\+*{_NAMED})=\{{\s*\}}$", r"\1=null", override)


def removes_an_entry(override: str) -> bool:
    """Such a key must exist, or a slip in its name would pass for a change."""
    return bool((found := REMOVAL.fullmatch(override)) and found[2])


def with_open_keys(overrides: Sequence[str]) -> list[str]:
    # As a name, a further learner's option survives an override of one of its keys.
    named = (re.sub(r"^(opponent\.(teams\.\d+\.)?(algo|model|league))=(?=\w)", r"\1.name=", one) for one in overrides)
    return [f"++{one}" if _OPEN_KEY.match(one) and not removes_an_entry(one) else one for one in map(emptying, named)]


def with_keys_of_swept_groups(overrides: Sequence[str]) -> list[str]:
    """Hydra first composes a sweep with each swept group's default, which may lack a key that the options have."""
    swept = tuple(f"{found[1]}." for one in overrides if (found := re.match(r"(\w+)=.*[,(]", one)))
    return [f"++{one}" if one.startswith(swept) and not removes_an_entry(one) else one for one in overrides]


def _problem_with(choices: Sequence[str]) -> str | None:
    """The first, less its advice, if nothing else is overridden."""
    try:
        with hydra_errors():
            composed, _ = _compose(choices)
            for section, key in (("env", "id"), ("model", "name")):  # which some options leave to the user
                if OmegaConf.is_missing(composed[section], key):
                    composed[section][key] = "given"
            _parsed(composed)
    except UserError as error:
        return _first_problem(error)
    return None


def _first_problem(error: UserError) -> str:
    return re.split(r"[;\n]", str(error))[0]


def _refuse_unread_keys(composed: DictConfig, overrides: Sequence[str]) -> None:
    """`for_env` has no schema, so a typed key must be one that this config or one of our presets takes."""
    typed = tuple(f"{one.lstrip('+').partition('=')[0]}." for one in overrides if re.match(r"\+*for_env[.=]", one))
    if not typed:
        return
    values: Any = OmegaConf.to_container(composed)
    known = set(re.findall(r"\$\{(?:oc\.select:)?(for_env\.[\w.]+)", str(values) + shipped_text()))
    for key in flatten({"for_env": values.get("for_env")}):
        if f"{key}.".startswith(typed) and not any(f"{key}.".startswith(f"{one}.") for one in known):
            raise UserError(unknown_name("key", key, known))


def checked(composed: DictConfig, overrides: Sequence[str] = ()) -> Config:
    """If it fails only because two of the options in `overrides` do not go together, the error names them."""
    _refuse_unread_keys(composed, overrides)
    try:
        with hydra_errors():
            return _parsed(composed)
    except UserError as error:
        problem = _first_problem(error)
        for pair in itertools.combinations(_choices_in(overrides), 2):
            if _problem_with(pair) == problem and problem not in (_problem_with([one]) for one in pair):
                raise UserError(f"{' and '.join(pair)} do not go together ({problem}); change one of them") from None
        raise


def _parsed(composed: DictConfig) -> Config:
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
    options = [
        option for key in ("name", "backend", "kind") if (option := str(field_of(env, key))) in group_options("env")
    ]
    return [f"env={option}" for option in options[:1]]


def _learner_sections(inherited: dict[str, Any], own: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """A further learner lists only what differs. A group's option, by itself or as `name`, replaces the base."""
    base, changes = {group: inherited.get(group) for group in _LEARNER_GROUPS}, {}
    for group in _LEARNER_GROUPS:
        given = own.get(group, {})
        name = given.get("name") if isinstance(given, dict) else given
        changes[group] = given if isinstance(given, dict) else {}
        extends = [f"algo.extends={changes[group]['extends']}"] if "extends" in changes[group] else []
        if extends and name is None:
            name = field_of(base[group], "name")
        if group == "league":  # its options have no such key
            changes[group] = {key: value for key, value in changes[group].items() if key != "name"}
        if isinstance(name, str) and name in (*group_options(group), *(plugin_algorithms() if group == "algo" else ())):
            preset, _ = _compose([*_env_choice(root.get("env")), f"{group}={name}", *extends])
            preset["horizon_env_steps"] = root["horizon_env_steps"]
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
    composed = compose(config_name, [*overrides, *extend_preset(config_name, overrides)], return_hydra_config=True)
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
    with hydra_errors(overrides):
        composed, choices = _compose(overrides)
        return with_true_names(checked(composed, overrides), overrides, choices)
