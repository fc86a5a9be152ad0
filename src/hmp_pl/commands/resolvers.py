"""The functions with which conf/ derives one value from another."""

import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from omegaconf import Container, ListConfig, Node, OmegaConf

from hmp_pl.errors import UserError
from hmp_pl.runs.folder import unique_name

UNNAMED_SWEEP = f"outputs/sweep_{unique_name()}"
_LARGEST = 1e30


def _number(value: object, node: Node, root: Container, *, least: int) -> float:
    """Reads a quoted number as the schema does. An error names the key that `node` took the value from."""
    try:
        if not isinstance(value, bool) and least <= (number := float(str(value))) < _LARGEST:
            return number
    except ValueError:
        pass
    keys = re.findall(r"\$\{(?:oc\.select:)?([\w.]+)[,}]", str(node))
    source = next((key for key in keys if repr(OmegaConf.select(root, key)) == repr(value)), node)
    raise UserError(f"{source}={value!r:.60}: should be a number from {least} to {_LARGEST:g}")


def _share_of(total: object, share: object, *, _node_: Node, _root_: Container) -> int:
    """A share of a count, which is at least 1 unless the share is 0."""
    exact = _number(total, _node_, _root_, least=1) * _number(share, _node_, _root_, least=0)
    return max(1, int(exact)) if exact else 0


def _per_world(env_steps: object, num_envs: object, *, _node_: Node, _root_: Container) -> int:
    return math.ceil(_number(env_steps, _node_, _root_, least=1) / _number(num_envs, _node_, _root_, least=1))


def _worlds(backend: object, address: object, native: int, launched: int) -> int:
    if backend != "unreal":
        return native
    if not address:
        return launched
    return len(address) if isinstance(address, Sequence) and not isinstance(address, str) else 1


def _worlds_for(units: int, teams: object) -> int:
    """The most worlds, as a power of two, that hold no more than so many units."""
    if not (isinstance(teams, ListConfig) and all(isinstance(team, ListConfig) and team for team in teams) and teams):
        raise UserError("this preset sizes its batch by the rosters of a UHMAP task; for another, set env.num_envs")
    return 2 ** int(math.log2(max(1, units / sum(map(len, teams)))))


def _sweep_dir(unnamed: str, run_dir: object) -> str:
    return str(Path(str(run_dir or unnamed)).expanduser())


def register_resolvers() -> None:
    for resolver in (_share_of, _per_world, _worlds, _worlds_for):
        OmegaConf.register_new_resolver(resolver.__name__.removeprefix("_"), resolver, replace=True)
    # A launcher pickles the resolvers for its jobs. The name must travel too, or each process would draw its own.
    OmegaConf.register_new_resolver("sweep_dir", partial(_sweep_dir, UNNAMED_SWEEP), replace=True)
