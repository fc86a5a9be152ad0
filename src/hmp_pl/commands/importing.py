"""`hmp-pl import`"""

import argparse
import itertools
import json
import re
import shlex
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from hmp_pl.commands.composition import group_options, load_config
from hmp_pl.commands.config_files import load_config_text
from hmp_pl.commands.shell import hydra_quoted, program
from hmp_pl.config import Config
from hmp_pl.envs.catalogue import check_env, without_servers
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.importers.experiment import ABSOLUTE_IDS, IDS_NOTE, Experiment, read_experiment
from hmp_pl.importers.hydra_file import render
from hmp_pl.importers.options import HMP2G, UNREAL_MAP
from hmp_pl.importers.outputs import GROUP, check_config_path, output_paths
from hmp_pl.importers.pymarl import buffer_limits
from hmp_pl.importers.sections import Fate
from hmp_pl.importers.tasks import HMP2G_TASKS, TASKS
from hmp_pl.system.files import check_output, write_atomically

_DEFAULT_TASK = "uhmap_large_scale"
_COMMAND_TITLES = {"train": "Train", "eval": "Evaluate", "replay": "Watch", "matrix": "Policy matrix"}


@dataclass
class Imported:
    """What `hmp-pl import --json` prints."""

    config: str | None = None
    checkpoint: str | None = None
    repo: str | None = None  # whose reading of an experiment file this is
    mapped: list[dict[str, Any]] = field(default_factory=list)
    no_effect: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    commands: dict[str, str] = field(default_factory=dict)

    def add_command(self, name: str, *arguments: object) -> None:
        self.commands[name] = f"{program(name)} {shlex.join(map(str, arguments))}"


def _compose(experiment: Experiment) -> Config:
    """The config that training would get from the very text that we write."""
    try:
        config = load_config_text(render(experiment, primary=False))
        check_env(without_servers(config.env))
    except UserError as error:
        lines = [_name_sources(line, experiment.fates) for line in str(error).splitlines()]
        raise UserError("\n  ".join(["the experiment cannot run here:", *lines])) from None
    return config


def _name_sources(problem: str, fates: list[Fate]) -> str:
    words = set(re.findall(r"[\w.]+", problem))
    keys = [fate.key for fate in fates if any("." in target and target in words for target in fate.target.split())]
    return f"{problem} (from {', '.join(keys)})" if keys else problem


def _account_for_keys(experiment: Experiment, result: Imported) -> None:
    values = experiment.groups | experiment.settings
    for fate in experiment.fates:
        where = {"section": fate.section, "key": fate.key}
        if fate.reason:
            result.no_effect.append(where | {"reason": fate.reason})
        else:
            settings = {target: values[target] for target in fate.target.split() if target in values}
            result.mapped.append(where | {"target": fate.target, "settings": settings})


def _write_model(sources: dict[int, Path], config: Config, path: Path, result: Imported, advice: str) -> list[int]:
    """`sources` are by team. Returns the teams that have a league."""
    # Imported late: an experiment that has no weights need not wait for torch.
    import torch

    from hmp_pl.importers.model_file import checkpoint_content, convert_network, read_weights, was_imported
    from hmp_pl.runs.checkpoint import write_checkpoint

    weights = {team: read_weights(source) for team, source in sources.items()}
    if path.is_file() and not was_imported(path):
        raise UserError(f"'{path}' exists and is not an earlier import; remove it, or choose another name")
    torch.set_num_threads(1)
    teams = {}
    for team, source in sources.items():
        try:
            teams[team] = convert_network(weights[team], config, team)
        except UserError as error:
            raise UserError(f"'{source}' does not fit {config.env.name}: {error}. {advice}") from None
    write_checkpoint(checkpoint_content(teams, config, result.notes), check_output(path, (".ckpt",)))
    result.checkpoint = str(path)
    return [team for team in teams if teams[team].members]


def _import_networks(sources: dict[int, Path], config: Config, path: Path, result: Imported) -> None:
    """Those of an experiment."""

    def playing(team: int) -> list[object]:
        against_each_other = ["--opponent", path] if len(sources) > 1 else []
        side = ["--side", team] if team != config.side else []
        return [path, *side, *against_each_other, "--episodes", config.evaluation.episodes]

    result.notes += [f"Team {team} starts from the weights of {str(source)!r}." for team, source in sources.items()]
    if leagues := _write_model(sources, config, path, result, "Use the experiment file that it was trained with"):
        result.add_command("matrix", *playing(leagues[0]))
    result.add_command("eval", *playing(next(iter(sources))))


def _play_scripts(scripts: list[str], config: Config, path: Path, result: Imported) -> None:
    """For an experiment in which no team learns."""
    player, *others = scripts
    contest = [player, *(["--opponent", *others] if others else []), "--env", path, "--seed", config.seed]
    if others:
        result.add_command("eval", *contest, "--episodes", config.evaluation.episodes)
    result.add_command("replay", *contest, "-o", path.with_suffix(".html"))
    training = f" `train` puts our default learner in the place of team 0, against {others[0]}." if others else ""
    result.notes.append(
        f"No team learns, so the commands play {' against '.join(scripts)} on the native simulator. For Unreal, "
        f"run `hmp-pl eval` with --executable or --address.{training}"
    )


def import_experiment(
    source: Path, output: str, weights: Path | None = None, side: int | None = None, repo: str | None = None
) -> Imported:
    experiment, built_in = read_experiment(source, weights, side, repo), group_options(GROUP)
    path, checkpoint = output_paths(output, source, ".ckpt" if weights else ".yaml", built_in)
    if experiment.weights:
        experiment = replace(experiment, settings=experiment.settings | {"init_from": str(checkpoint)})
    config = _compose(experiment)
    if limits := buffer_limits(config, experiment.notes):
        experiment, config = replace(experiment, settings=experiment.settings | limits), config.with_values(limits)
    check_config_path(path, built_in)
    result = Imported(config=str(path), repo=experiment.repository, notes=list(experiment.notes))
    _account_for_keys(experiment, result)

    in_group = path.parent.name == GROUP
    choice = f"{GROUP}={hydra_quoted(path.stem)}" if in_group else f"--config-name={path.name}"
    if "opponent" in experiment.groups:  # a demonstration has none
        result.add_command("train", "--config-dir", path.parent.parent if in_group else path.parent, choice)
    if experiment.scripts:
        _play_scripts(experiment.scripts, config, path, result)
    elif experiment.weights:
        _import_networks(experiment.weights, config, checkpoint, result)
    elif tools := ["eval"] * experiment.test_only + ["matrix"] * experiment.tests_matrix:
        tests = " and ".join(f"`hmp-pl {tool} RUN --episodes {config.evaluation.episodes}`" for tool in tools)
        result.notes.append(f"The file asks for a test. That is {tests}, for a run or an imported checkpoint.")
    write_atomically(path, render(experiment, primary=not in_group).encode())
    return result


def import_model(source: Path, output: str, env: str | None = None, side: int = 0) -> Imported:
    from hmp_pl.importers.model_file import algo_of, read_weights

    trainable = [task.env for task in (*TASKS.values(), *HMP2G_TASKS.values()) if "untrainable" not in task.file]
    if env is not None and env not in trainable:
        raise UserError(unknown_name("env", env, trainable))
    _, path = output_paths(output, source, ".ckpt", ())
    weights, result = read_weights(source), Imported()
    if env is None:
        result.notes.append(f"A model.pt does not name its task. {_DEFAULT_TASK} was assumed; --env sets another.")
    overrides = [f"{GROUP}=published", f"env={env or _DEFAULT_TASK}", f"algo={algo_of(weights)}"]
    if side:
        overrides += [f"side={side}", f"{ABSOLUTE_IDS}=true"]
        result.notes.append(IDS_NOTE)
    advice = "If it was trained on another task, give --env NAME or --experiment FILE"
    result.add_command("train", *overrides, f"init_from={hydra_quoted(str(path))}")
    if _write_model({side: source}, load_config(overrides), path, result, advice):
        result.add_command("matrix", path)
    result.add_command("eval", path)
    return result


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 70 else f"{text[:67]}..."


def _by_section(entries: list[dict[str, Any]], width: int) -> list[str]:
    """Two learners have the same keys, so only the section tells whose one is."""
    lines = []
    for section, keys in itertools.groupby(entries, lambda entry: entry["section"]):
        lines.append(json.dumps(section, ensure_ascii=not section.isprintable())[1:-1])
        for entry in keys:
            became = " ".join(f"{key}={_shown(value)}" for key, value in entry.get("settings", {}).items())
            lines.append(f"  {ascii(entry['key'])[1:-1]:<{width}}  {entry.get('reason') or became or entry['target']}")
    return lines


def _print(result: Imported) -> None:
    width = max((len(entry["key"]) for entry in [*result.mapped, *result.no_effect]), default=0)
    blocks = {
        "Mapped": _by_section(result.mapped, width),
        "No effect": _by_section(result.no_effect, width),
        "Notes": [f"- {note}" for note in result.notes],
        "Wrote": [path for path in (result.config, result.checkpoint) if path],
        **{title: [result.commands[name]] for name, title in _COMMAND_TITLES.items() if name in result.commands},
    }
    print("\n\n".join("\n  ".join([f"{title}:", *lines]) for title, lines in blocks.items() if lines))


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hmp-pl import",
        description="Convert an HMP experiment file to a Hydra config, or an HMP model.pt to a checkpoint.",
    )
    parser.add_argument("file", metavar="FILE", help="an experiment (.jsonc) or a network (.pt)")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a folder, or a .yaml or .ckpt name")
    task = parser.add_mutually_exclusive_group()
    task.add_argument("--env", metavar="NAME", help=f"the task that a network was trained on; default: {_DEFAULT_TASK}")
    task.add_argument("--experiment", metavar="FILE", help="or its experiment file, which is then imported too")
    parser.add_argument(
        "--side", type=int, choices=(0, 1), help="the team that a network played; default: the main learner's, or 0"
    )
    parser.add_argument(
        "--repo",
        choices=(UNREAL_MAP, HMP2G),
        help=f"the repository that an experiment file comes from; default: what the file shows, or else {UNREAL_MAP}",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args(arguments)

    source = Path(options.file).expanduser()
    suffix = source.suffix.lower()
    if suffix == ".pkl":
        raise UserError(f"'{source}' is a pickle, which can run code and is never opened; import model.pt instead")
    if suffix in (".jsonc", ".json"):
        if options.env or options.experiment or options.side is not None:
            raise UserError("--env, --experiment and --side are for a model.pt; an experiment file names its own task")
        result = import_experiment(source, options.output, repo=options.repo)
    elif suffix not in (".pt", ".pth"):
        raise UserError(f"cannot import '{source}'; give an HMP experiment (.jsonc) or network (.pt)")
    elif options.experiment:
        experiment = Path(options.experiment).expanduser()
        result = import_experiment(experiment, options.output, source, options.side, options.repo)
    elif options.repo:
        raise UserError(
            "--repo is for an experiment file; for hmp2g's game, give --env uhmap_large_scale_hmp2g or the like"
        )
    else:
        result = import_model(source, options.output, options.env, options.side or 0)
    if options.json:
        print(json.dumps(asdict(result), indent=1))
    else:
        _print(result)
