"""`hmp-pl list`"""

import argparse
import json

from hmp_pl.commands.composition import group_options

_SECTIONS = {
    "tasks": "env",
    "opponents": "opponent",
    "algorithms": "algo",
    "models": "model",
    "experiments": "experiment",
}


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="hmp-pl list", description="Show what can be trained, and against whom.")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    as_json = parser.parse_args(arguments).json
    sections = {title: group_options(group) for title, group in _SECTIONS.items()}
    if as_json:
        print(json.dumps(sections, indent=1))
        return
    for title, options in sections.items():
        print(f"{title.capitalize()} ({_SECTIONS[title]}=)")
        for name, description in options.items():
            print(f"  {name:<20}{description}")
