"""Reads a player's name. Needs no torch, so that a sweep can check its players at once."""

from pathlib import Path

from hmp_pl.envs.scripted import script_names
from hmp_pl.errors import UserError

PRETRAINED = "pretrained"
CHAMPIONS = ("champion", "former_champion")
EXPLOITERS = ("hit_and_run",)
SHIPPED = {name: Path(__file__).with_name(f"{name}.ckpt") for name in (PRETRAINED, *CHAMPIONS, *EXPLOITERS)}


def locate(run: str | Path) -> Path:
    """A name in `SHIPPED` is a policy that comes with the package, unless the user has something of that name."""
    path = Path(run).expanduser()
    return SHIPPED[run] if isinstance(run, str) and run in SHIPPED and not path.exists() else path


def split_player(name: str) -> tuple[str, int | None]:
    """For a name that is no script's: the path, which must exist, and the league member after any `@`."""
    run, _, member = name.rpartition("@")
    if not (run and member.isdecimal()) or Path(name).expanduser().exists():
        run, member = name, ""
    if not run or not locate(run).exists():
        raise UserError(f"'{run}' is neither a run folder, a checkpoint nor a script ({', '.join(script_names())})")
    return run, int(member) if member else None
