"""Looks on this machine for the game binary and the checkpoint that an HMP experiment names."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

from hmp_pl.envs.uhmap.unreal.launcher import for_platform
from hmp_pl.importers.sections import Section
from hmp_pl.runs import trust

_BINARY_KEYS = ("UhmapServerExe", "UhmapRenderExe")


def _find_binary(name: str, marker: str) -> Path | None:
    """As HMP does, try the build for this system, and accept only a path with the build's marker in it."""
    name = for_platform(os.path.expanduser(name), sys.platform)
    return Path(name).absolute() if marker in name and os.path.isfile(name) else None


def backend_settings(scenario: Section, notes: list[str]) -> dict[str, Any]:
    """The native simulator, unless the user allows the file's binary. A file may choose no program or host."""
    settings = scenario.unchanged("TimeDilation", "render")
    renders = scenario["render"]
    key = _BINARY_KEYS[renders]
    build, marker = ("rendering", "NoEditor") if renders else ("server", "Server")
    binary = _find_binary(scenario[key], marker)
    absent = f"The Unreal binary {scenario[key]!r} is absent" if scenario[key] else f"No {key} is given"
    if scenario[key] and marker not in scenario[key]:
        absent = f"{key} {scenario[key]!r} is not an Unreal build: its path lacks '{marker}'"

    if scenario["UElink2editor"]:
        scenario.ignore(*_BINARY_KEYS, because="nothing is launched for an editor link")
        address = f"{scenario['TcpAddr']}:{scenario['UhmapPort']}"
        link = shlex.join(["env.backend=unreal", f"env.unreal.address={address}", "env.num_envs=1"])
        notes.append(
            ("" if binary else f"{absent}, but an editor link needs none. ")
            + f"The experiment starts on the native simulator. Once the level is playing in the editor, add: {link}"
        )
        return {"env.backend": "native", **settings}

    scenario.ignore(_BINARY_KEYS[not renders], because=f"render is {str(renders).lower()}")
    if binary and trust.is_allowed("env.unreal.executable", str(binary)):
        notes.append(f"Training launches {str(binary)!r}. For the native simulator, add: env.backend=native")
        return {"env.backend": "unreal", **settings, "env.unreal.executable": str(binary)}
    if binary:
        scenario.ignore(key, because="you have not allowed this program; see the notes")
        setting = shlex.quote(trust.spell("env.unreal.executable", str(binary)))
        notes.append(
            f"The file names the program {str(binary)!r}, which only you may choose, so the experiment uses the "
            f"native simulator. If you trust it, import again with: --allow {setting}"
        )
        return {"env.backend": "native", **settings}
    scenario.ignore(key, because="no such binary is on this machine")
    notes.append(
        f"{absent}, so the experiment uses the native simulator. "
        f"For Unreal's {build} build, add: env.backend=unreal env.unreal.executable=PATH"
    )
    return {"env.backend": "native", **settings}


def find_weights(source: Path, core: Section, learner: Section, team: int, notes: list[str]) -> Path | None:
    """The network that a learner loads, if it is here."""
    if not learner["load_checkpoint"]:
        learner.ignore("load_checkpoint", "load_specific_checkpoint", because="no checkpoint is to be loaded")
        return None
    name = learner["load_specific_checkpoint"] or "model.pt"
    named, in_hmp2g = (Path(core["logdir"] or f"{top}/{core['note']}") / name for top in ("ZHECKPOINT", "RESULT"))
    # HMP's paths start at its own root, which is likely to be here or above the file.
    roots = [Path.cwd(), *source.absolute().parents]
    for candidate in (*(root / path for root in roots for path in (named, in_hmp2g)), source.absolute().parent / name):
        if os.path.isfile(candidate):
            return candidate
    learner.ignore("load_checkpoint", "load_specific_checkpoint", because="the checkpoint is absent")
    notes.append(
        f"The checkpoint {str(named)!r} is absent, so team {team} starts from new weights. Once you have it, run: "
        f"hmp-pl import MODEL.pt --experiment {shlex.quote(str(source))} --side {team} -o OUT"
    )
    return None
