"""Changes to a task, typed after a tool's player as `key=value` in Hydra's syntax."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from hmp_pl.commands.composition import emptying, hydra_errors, removes_an_entry
from hmp_pl.envs.catalogue import EnvSettings
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.runs.trust import spell
from hmp_pl.schema.settings import Settings

_ON_SERVERS = "to play on Unreal servers, give --executable or --address"
_ANOTHER_TASK = "to play another task, write env=NAME"
# With `backend`, a server that somebody else's run names would be launched.
_FIXED = {
    **dict.fromkeys(("backend", "unreal.executable", "unreal.address"), _ON_SERVERS),
    **dict.fromkeys(("name", "kind"), _ANOTHER_TASK),
}


@dataclass(frozen=True)
class TaskOverrides:
    env: str | None = None  # the task that `env=NAME` chooses
    lines: tuple[str, ...] = ()  # the others, as Hydra takes them
    changes: tuple[tuple[str, Any], ...] = ()  # the same as values, by their keys within `env`

    @classmethod
    def parse(cls, overrides: Sequence[str]) -> Self:
        if isinstance(overrides, str):
            raise UserError(f"overrides should be a list, such as [{overrides!r}]")
        overrides = list(map(emptying, overrides))
        with hydra_errors():
            parsed = OverridesParser.create().parse_overrides(list(overrides))
        env, lines, changes = None, [], []
        for line, override in zip(overrides, parsed, strict=True):
            section, _, key = override.key_or_group.partition(".")
            if section != "env" or override.package is not None:
                raise UserError(
                    f"'{line}' is not a setting of the task; only env=NAME and keys that begin with env. can be "
                    "overridden here, and --help lists the flags for the rest"
                )
            if override.is_sweep_override():
                raise UserError(f"'{line}' gives several values; give one, and write a list in brackets")
            if override.is_delete():
                raise UserError(f"'{line}' would remove a key; give it a value instead")
            if key in _FIXED:
                raise UserError(f"env.{key} cannot be overridden; {_FIXED[key]}")
            if key:
                lines.append(line.lstrip("+"))
                changes.append((key, override.value()))
            elif isinstance(name := override.value(), str):
                env = name
            else:
                raise UserError(f"'{line}' should name one task; write its settings as env.KEY=VALUE")
        return cls(env, tuple(lines), tuple(changes))

    def check_removals(self, task: EnvSettings) -> None:
        for key in (line.partition("=")[0] for line in self.lines if removes_an_entry(line)):
            section, _, name = key.rpartition(".")
            known = [
                one[len(section) - 3 :].partition(".")[0]
                for one in task.by_key()
                if f"env.{one}".startswith(f"{section}.")
            ]
            if name not in known:
                raise UserError(
                    f"{section} has an {unknown_name('name', name, {*known})}" if known else f"{section} is empty"
                )

    def applied_to(self, task: EnvSettings) -> EnvSettings:
        if not self.changes:
            return task
        values = task.model_dump(mode="json")
        if task.backend == "native":  # the tools choose the number, and training's may be too many for a larger task
            values["num_envs"] = 1
        if "curriculum" in values:  # it is only for training, and may not suit the changed task
            values["curriculum"] = None
        changed = _merged(values, self.changes)
        if "id" in values and changed["id"] != values["id"]:  # it is another game, and must not go by this one's name
            changed["name"] = changed["id"]
        # Under `env`, so that a message names a key as it was typed.
        return _Task.parse({"env": changed}).env

    def allowed_settings(self) -> list[str]:
        """What was typed, as `runs.trust` spells the settings that run code."""
        values = _merged({}, [(key, value) for key, value in self.changes if key.partition(".")[0] in ("id", "kwargs")])
        kwargs = values["kwargs"] if isinstance(values.get("kwargs"), dict) else {}
        named = [spell("env.id", values["id"])] if "id" in values else []
        return [*named, *(spell(f"env.kwargs.{key}", value) for key, value in kwargs.items())]


def _merged(values: dict[str, Any], changes: Sequence[tuple[str, Any]]) -> Any:
    """As in Hydra, a dict is merged and a list replaced. Nothing is interpolated, since a run may be anybody's."""
    with hydra_errors():
        merged = OmegaConf.create(values)
        for key, value in changes:
            try:
                OmegaConf.update(merged, key, value)
            except (TypeError, ValueError, IndexError) as error:
                raise UserError(f"cannot set env.{key}: {str(error).splitlines()[0]}") from None
        return OmegaConf.to_container(merged, resolve=False)


class _Task(Settings):
    env: EnvSettings
