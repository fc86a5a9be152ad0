"""Reads an outside environment's answers, and names the ways in which they break PettingZoo's API."""

import reprlib
import traceback
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from hmp_pl.errors import EnvFailure, UserError

Agent = Hashable

EVERYONE = "__all__"  # RLlib's key for the end of an episode
_LARGEST = float(np.finfo(np.float32).max)
_NOT_THE_CAUSE = ("hmp_pl", "numpy", "contextlib")


class Breach(Exception):
    """The message is one line, with the agent and the cause. `blaming` adds the environment."""


def brief(value: object) -> str:
    return " ".join(reprlib.repr(value).split())


def summary(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error!s:.200}".split())


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """An exception from the user's code keeps that code's part of the traceback, which is what they need."""
    try:
        yield
    except (UserError, EnvFailure, MemoryError):
        raise
    except Breach as error:
        raise EnvFailure(f"{name}: {' '.join(str(error).split())}") from None
    except Exception as error:
        theirs = [
            (frame, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_CAUSE
        ]
        where = "".join(traceback.StackSummary.extract(iter(theirs[-4:])).format())
        raise EnvFailure(f"{name} failed with {type(error).__name__}: {error}\n{where}".rstrip()) from None


def attribute(env: Any, name: str) -> Any:
    try:
        return getattr(env, name)
    except AttributeError:
        raise Breach(f"it has no attribute `{name}` after reset(), which PettingZoo's API requires") from None


def agent_list(env: Any, name: str) -> list[Agent]:
    listed = attribute(env, name)
    if type(listed) is not list and (isinstance(listed, str) or not isinstance(listed, Iterable)):
        raise Breach(f"`{name}` should be a list of agent ids, and is {brief(listed)}")
    agents = list(listed)
    try:
        distinct = set(agents)
    except TypeError:
        raise Breach(f"the ids in `{name}` should be hashable, such as strings, and are {brief(agents)}") from None
    if len(distinct) < len(agents):
        raise Breach(f"`{name}` lists {Counter(agents).most_common(1)[0][0]!r} more than once")
    return agents


def is_mapping(value: Any) -> bool:
    """Asked several times for each agent and step, and the abstract class is slow to answer."""
    kind = type(value)
    return kind is dict or (kind is not np.ndarray and value is not None and isinstance(value, Mapping))


def by_agent(value: Any, name: str) -> Mapping[Agent, Any]:
    if type(value) is not dict and not isinstance(value, Mapping):
        raise Breach(f"{name} should be a dict with an entry for each agent, and is {brief(value)}")
    return value


def require_values(answer: Any, call: str, *names: str) -> Sequence[Any]:
    if not isinstance(answer, (tuple, list)) or len(answer) != len(names):
        got = f"{len(answer)} values" if isinstance(answer, tuple | list) else brief(answer)
        raise Breach(f"{call} must return ({', '.join(names)}), and returned {got}")
    return answer


def unpacked(answer: Any, call: str, *names: str) -> Sequence[Mapping[Agent, Any]]:
    values = require_values(answer, call, *names)
    for place, value in enumerate(values):
        if type(value) is not dict:
            by_agent(value, f"{names[place]} from {call}")
    return values


def _number(value: Any) -> float | None:
    if isinstance(value, (float, int)):
        return value
    try:
        array = np.asarray(value)
        return None if array.dtype.kind in "SU" else float(array.item())
    except (TypeError, ValueError):
        return None


def _refuse_misfiled(given: Mapping[Agent, Any], name: str, key: Agent, present: Iterable[Agent]) -> None:
    """The API allows extra keys. But where an agent has no entry, the extra one was probably meant for it."""
    for agent in present:
        if agent not in given:
            raise Breach(f"{name} has no entry for {agent!r}, and one for {key!r}, which is not an agent")


def read_rewards(given: Mapping[Agent, Any], known: Collection[Agent], present: Iterable[Agent]) -> dict[Agent, float]:
    rewards = {}
    for key, value in given.items():
        number = _number(value)
        if key not in known:
            if number != 0:
                _refuse_misfiled(given, "rewards", key, present)
        elif number is None or not abs(number) <= _LARGEST:
            raise Breach(f"the reward of {key!r} should be one finite number, and is {brief(value)}")
        else:
            rewards[key] = number
    return rewards


def read_flags(given: Mapping[Agent, Any], name: str, known: Collection[Agent], present: Iterable[Agent]) -> set[Agent]:
    """The keys whose flag is up, which may include `EVERYONE`."""
    raised = set()
    for key, value in given.items():
        if value is False or value is None or (number := _number(value)) == 0:
            continue
        if key not in known and key != EVERYONE:
            _refuse_misfiled(given, name, key, present)
        elif number is None or np.isnan(number):
            raise Breach(f"{name}[{key!r}] should be True or False, and is {brief(value)}")
        else:
            raised.add(key)
    return raised
