"""`hmp-pl list`"""

import argparse
import json
import os

from hmp_pl.commands.composition import group_options
from hmp_pl.commands.plugin_presets import plugin_algorithms
from hmp_pl.envs.batched import plugin_envs
from hmp_pl.envs.scripted import plugin_scripts
from hmp_pl.schema.plugins import VARIABLE

_SECTIONS = {
    "tasks": "env",
    "opponents": "opponent",
    "algorithms": "algo",
    "models": "model",
    "experiments": "experiment",
    "callbacks": "callbacks",
    "loggers": "logger",
    "debugging": "debug",
}


def _add_plugins(sections: dict[str, dict[str, str]]) -> None:
    from hmp_pl.modules.networks import plugin_models  # needs torch, which a plugin has loaded by now

    sections["tasks"] |= {name: f"From a plugin: env=batched env.id={name}" for name in plugin_envs()}
    sections["opponents"] |= {name: f"From a plugin: opponent.name={name}" for name in plugin_scripts()}
    sections["algorithms"] |= dict.fromkeys(plugin_algorithms(), "From a plugin")
    sections["models"] |= {name: f"From a plugin: model=custom model.name={name}" for name in plugin_models()}


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hmp-pl list", description="Show what can be trained, and against whom.")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    as_json = parser.parse_args(arguments).json
    sections = {title: group_options(group) for title, group in _SECTIONS.items()}
    if os.environ.get(VARIABLE):
        _add_plugins(sections)
    if as_json:
        print(json.dumps(sections, indent=1))
        return
    for title, options in sections.items():
        print(f"{title.capitalize()} ({_SECTIONS[title]}=)")
        width = max(map(len, options)) + 2
        for name, description in options.items():
            print(f"  {name:<{width}}{description}")
