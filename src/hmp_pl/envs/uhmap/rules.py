"""Rules that plugins add to the simulator: their register, their memory, and the kernel that holds them."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, StrictBool, create_model

from hmp_pl.compiler.language import Array, Choice, Kernel, Record, Row, Vector
from hmp_pl.compiler.layout import Kind, dtype_of, fields_of
from hmp_pl.compiler.memory import Device, Records
from hmp_pl.compiler.sources import admit, annotations_of, refusal, replacing
from hmp_pl.envs import protocol
from hmp_pl.envs.uhmap.native import added_rules
from hmp_pl.envs.uhmap.native.state import AddedRule, RuleMemory, World
from hmp_pl.envs.uhmap.step import play
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.plugins import PLUGIN_HINT, require_free, require_plain_name
from hmp_pl.schema.settings import Number, Settings, Whole

_AS_SETTING = {
    float: Annotated[Number, Field(ge=-1e30, le=1e30)],
    int: Annotated[Whole, Field(ge=-(2**31), lt=2**31)],
    bool: StrictBool,
}


class _Rule(NamedTuple):
    function: Callable[..., None]
    record: type
    settings: type[Settings]


_RULES: dict[str, _Rule] = {}


def _is_per_unit(kind: Kind) -> bool:
    return kind.form is Array and not kind.count and kind.item is not None and kind.item.form in _AS_SETTING


def register_rule(name: str, rule: Callable[..., None]) -> None:
    """Add a rule, which runs at the end of each tick in the tasks that list it under `env.rules`.

    It is `rule(battle: Battle, own: YourRecord) -> None`, and may leave out `own`. The record's fields with a default
    are its settings. The others are its state, which is zero when an episode starts.
    """
    require_plain_name("rule", name)
    if not inspect.isfunction(rule):
        raise UserError(f"the rule '{name}' should be a plain function, got {rule!r:.60}")
    require_free("rule", name, _RULES[name].function if name in _RULES else None, rule)
    *arguments, result = annotations_of(rule)
    record = arguments[1] if len(arguments) == 2 else RuleMemory
    is_record = isinstance(record, type) and issubclass(record, Record) and not issubclass(record, Row)
    if arguments not in ([World], [World, record]) or not is_record or result is not type(None):
        raise refusal(rule, "it should be written rule(battle: Battle, own: YourRecord) -> None")
    settings: dict[str, Any] = {}
    for field, kind in fields_of(record).items():
        if hasattr(record, field) and (field.startswith(("_", "model_")) or field in ("enabled", *dir(Settings))):
            raise refusal(rule, f"{record.__name__}.{field} needs another name to be a setting")
        if hasattr(record, field) and kind.form in _AS_SETTING:
            settings[field] = _AS_SETTING[kind.form], Field(getattr(record, field), validate_default=True)
        elif hasattr(record, field) or not (kind.form in (*_AS_SETTING, Vector) or _is_per_unit(kind)):
            allowed = "a setting is a float, an int or a bool, and state may also be a Vector or PerUnit of those"
            raise refusal(rule, f"{record.__name__}.{field} cannot be kept; {allowed}")
    admit(rule)
    model = create_model(name, __base__=Settings, **settings)
    _RULES[name] = _Rule(rule, record if fields_of(record) else RuleMemory, model)


def checked_settings(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if name not in _RULES:
        raise UserError(f"env.rules has an {unknown_name('rule', name, _RULES)}. {PLUGIN_HINT}")
    try:
        return _RULES[name].settings.parse(given).model_dump()
    except UserError as error:
        raise UserError(f"env.rules.{name}: {error}") from None


@functools.cache
def _kernel_with(*rules: Callable[..., None]) -> Kernel:
    stage = replacing(added_rules.run_added_rules, added_rules.CHOSEN_RULE, Choice([added_rules.no_rule, *rules]))
    return replacing(play, added_rules.no_added_rules, stage) if rules else play


class AddedRules:
    """Those of one engine. `saved` holds all that they can change, by name."""

    def __init__(self, rules: Mapping[str, Mapping[str, Any]], device: Device, num_envs: int, num_units: int) -> None:
        self.saved: dict[str, protocol.Array] = {}
        self.records = [self._memory(name, given, device, num_envs, num_units) for name, given in rules.items()]
        self.kernel = _kernel_with(*(_RULES[name].function for name in rules))

    def _memory(self, name: str, given: Mapping[str, Any], device: Device, num_envs: int, num_units: int) -> Records:
        settings, record = checked_settings(name, given), _RULES[name].record
        memory = Records(device, record, num_envs, **settings)
        layout: Any = dtype_of(record).fields
        per_unit = device.zeros((num_envs, sum(map(_is_per_unit, fields_of(record).values())), num_units), np.int64)
        rooms, own_places = iter(per_unit.swapaxes(0, 1)), list[int]()
        for field, kind in fields_of(record).items():
            if kind.item:
                memory.set({field: (kept := next(rooms).view(kind.item.as_item)[:, :num_units])})
            else:
                kept, (dtype, start) = memory[field], layout[field]
                own_places += range(start, start + dtype.itemsize)
            self.saved[f"rules/{name}/{field}"] = kept
        as_bytes = memory.values.view(np.uint8).reshape(num_envs, -1)
        added = Records(device, AddedRule, num_envs, memory=memory, bytes=as_bytes)
        added.set({"per_unit": per_unit.reshape(num_envs, per_unit[0].size)})
        added.share(own_places=np.array(own_places, int), first_bytes=as_bytes[0, own_places])
        return added
