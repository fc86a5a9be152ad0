"""Which of HMP's two repositories an experiment file was written for. They read one format as different games."""

import os
from collections.abc import Iterator
from pathlib import Path

from hmp_pl.importers.options import HMP2G, SCENARIO_SECTION, SECTIONS, UNREAL_MAP
from hmp_pl.importers.sections import Document, split_prefix
from hmp_pl.importers.tasks import HMP2G_TASKS

_OWN_TASKS = {"UhmapFlagCapture": HMP2G, "UhmapReproduce": UNREAL_MAP}
_HMP2G_CONTROLLERS = ("HomoAlgorithmLinedAttack", "AgentsWithCarrier", "DummyAlgorithmCaptureFlag")


def _signs_in_file(document: Document) -> Iterator[tuple[str, str]]:
    scenario = document[SCENARIO_SECTION]
    if (task := scenario["SubTaskSelection"]) in _OWN_TASKS:
        yield _OWN_TASKS[task], f"the task {task}"
    for name in scenario["TEAM_NAMES"]:
        if (controller := str(name).strip().rpartition("->")[2]) in _HMP2G_CONTROLLERS:
            yield HMP2G, f"the controller {controller}"
    for section, key in document.given_keys():
        if (option := SECTIONS.get(split_prefix(section)[1], {}).get(key)) and option.only_in:
            yield option.only_in, f"the key {key}"


def _signs_around(source: Path) -> Iterator[tuple[str, str]]:
    for folder in source.absolute().parents:
        for task, repository in _OWN_TASKS.items():
            if os.path.isfile(folder / "MISSION" / "uhmap" / "SubTasks" / f"{task}Conf.py"):
                yield repository, f"the task {task}, as the checkout {str(folder)!r} around the file does"


def choose_repository(source: Path, document: Document, asked: str | None, notes: list[str]) -> str:
    # hmp2g comes first, because unreal-map was copied from it and its older files share what it has since dropped.
    signs = sorted(list(_signs_in_file(document)) or _signs_around(source), key=lambda sign: sign[0] != HMP2G)
    if asked:
        doubt = f", although only {signs[0][0]} has {signs[0][1]}" if signs and signs[0][0] != asked else ""
        notes.append(f"The file was read as {asked} reads it, as --repo asks{doubt}.")
        return asked
    if signs:
        repository, sign = signs[0]
        notes.append(f"The file was read as {repository} reads it, because only that repository has {sign}.")
        return repository
    task = document[SCENARIO_SECTION]["SubTaskSelection"]
    other = f"another game, {HMP2G_TASKS[task].env}" if task in HMP2G_TASKS else "other spawn lines and scripts"
    notes.append(
        f"The file was read as {UNREAL_MAP} reads it, since nothing in it names its repository. If it comes from "
        f"{HMP2G}, which {'makes it' if task in HMP2G_TASKS else 'may give it'} {other}, add: --repo {HMP2G}"
    )
    return UNREAL_MAP
