"""What a server was asked and what it answered, as a JSON Lines file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL, LEVELS
from hmp_pl.envs.uhmap.task.settings import StepSeconds
from hmp_pl.envs.uhmap.versions import UNSTATED_VERSION, Version
from hmp_pl.errors import UserError, unknown_name
from hmp_pl.schema.settings import Settings

MAX_EXCHANGE_BYTES = 512 * 2**20
_FORMAT = "hmp-pl-exchange"
_VERSION = 1


class _Header(Settings):
    format: str
    version: Literal[1]
    env: str
    server: str
    step_seconds: StepSeconds
    level: str = BATTLE_LEVEL
    game_version: Version = UNSTATED_VERSION


@dataclass(frozen=True)
class Exchange:
    env: str
    server: str
    step_seconds: float
    messages: list[tuple[bytes, bytes]]  # each request with its reply, over whole episodes
    level: str = BATTLE_LEVEL
    game_version: str = UNSTATED_VERSION

    def to_bytes(self) -> bytes:
        about = {"env": self.env, "server": self.server, "step_seconds": self.step_seconds, "level": self.level}
        # As strings, because a reply need not be strict JSON.
        rows = [{"request": request.decode(), "reply": reply.decode()} for request, reply in self.messages]
        header = {"format": _FORMAT, "version": _VERSION, **about, "game_version": self.game_version}
        return "".join(f"{json.dumps(row)}\n" for row in [header, *rows]).encode()

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise UserError(f"there is no file '{path}'")
        if path.stat().st_size > MAX_EXCHANGE_BYTES:
            raise UserError(f"'{path}' is larger than the limit of {MAX_EXCHANGE_BYTES // 2**20} MiB")
        header, messages = None, []
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if not (text := line.decode("utf-8-sig").strip()):
                    continue
                row = json.loads(text)
                if header is None:
                    header = _read_header(row)
                else:
                    messages.append((row["request"].encode(), row["reply"].encode()))
            except UserError as error:
                raise UserError(f"cannot read '{path}': {error}") from None
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                raise UserError(f"line {number} of '{path}' is not as `hmp-pl compare --save` writes it") from None
        if header is None or not messages:
            raise UserError(f"'{path}' holds no messages; make one with `hmp-pl compare --save`")
        return cls(header.env, header.server, header.step_seconds, messages, header.level, header.game_version)


def _read_header(row: dict[str, object]) -> _Header:
    if row["format"] != _FORMAT:
        raise ValueError(row["format"])
    if isinstance(row["version"], int) and row["version"] > _VERSION:
        raise UserError(f"its format {row['version']} is newer than this hmp-pl's {_VERSION}; upgrade hmp-pl")
    if (header := _Header.parse(row)).level not in LEVELS:
        raise UserError(unknown_name("level", header.level, LEVELS))
    return header
