"""tune.yaml: the file through which a user steers a running job. It holds values only; nothing in it is executed."""

import codecs
import contextlib
import re
from collections.abc import Sequence
from typing import Any

import yaml

from hmp_pl.config import Config
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.settings import flatten

MAX_BYTES = 16_384
ACTIONS = ("save_now", "stop")
_ACTION_SWITCHED_ON = re.compile(rf"""((?:{"|".join(ACTIONS)})["']?\s*:\s*)(?:true|yes|on)\b""", re.IGNORECASE)


def template(config: Config) -> str:
    values = config.by_key()
    lines = [
        "# The running job reads this file between updates. Uncomment a line, change it and save.",
        "# A value replaces the one in config.yaml, so annealing still applies on top of it.",
        *(f"{action}: false" for action in ACTIONS),
        *(f"# {yaml.safe_dump({key: values[key]}).strip()}" for key in config.tunable_keys()),
    ]
    return "\n".join(lines) + "\n"


def decode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise UserError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Keys and values are ASCII, so a byte in another encoding can only be in a comment, or wrong anyway.
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def switch_actions_off(text: str) -> str:
    return _ACTION_SWITCHED_ON.sub(r"\1false", text)


def parse(text: str, tunable: Sequence[str]) -> tuple[dict[str, Any], set[str]]:
    """The values by dotted key, and the actions that are switched on. Ranges are the config's to check."""
    values = flatten(_load_mapping(text))
    # Of two lines for one key the later counts, but a "stop: true" must not lose to the template's "stop: false".
    values |= {action: True for action in ACTIONS if re.search(rf"(?im)^\s*{action}\s*:\s+(true|yes|on)\b", text)}
    for key, value in values.items():
        if key not in (*tunable, *ACTIONS):
            raise UserError(unknown_name("or untunable key", key, (*tunable, *ACTIONS)))
        if key in ACTIONS and not isinstance(value, bool):
            raise UserError(f"{key} should be true or false, got {value!r:.40}")
        if isinstance(value, str):
            with contextlib.suppress(ValueError):
                values[key] = float(value)  # YAML 1.1 reads 1e-4 as text
    actions = {action for action in ACTIONS if values.pop(action, False)}
    return values, actions


def _load_mapping(text: str) -> dict[Any, Any]:
    # Removing a line's "#" leaves it indented by a space, which YAML would refuse.
    text = re.sub(
        r"(?m)^ *(?=(?:algo|league|evaluation)\.|max_(?:up|env|min)|save_now|stop)", "", re.sub("[\t\xa0]", " ", text)
    )
    if unfinished := re.search(r"(?m)^(max_\w+): *(#.*)?\r?$", text):
        raise UserError(f"{unfinished[1]} has no value; write null to lift the budget")
    try:
        if any(isinstance(token, yaml.AliasToken | yaml.TagToken) for token in yaml.scan(text)):
            raise UserError("it may hold only plain values, without YAML aliases or tags")
        content = yaml.safe_load(text)
    except UserError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UserError(f"it is not valid YAML{f' at line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(content, dict | None):
        raise UserError("it should hold lines like 'algo.entropy: 0.01'")
    return content or {}
