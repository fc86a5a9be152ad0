"""What a server was asked and what it answered, as a JSON Lines file."""

import json
from pathlib import Path
from typing import Literal, Self

from hmp_pl.envs.uhmap.levels import BATTLE_LEVEL
from hmp_pl.envs.uhmap.task.settings import LevelName, StepSeconds
from hmp_pl.envs.uhmap.versions import UNSTATED_VERSION, Version
from hmp_pl.errors import UserError
from hmp_pl.schema.settings import Settings
from hmp_pl.system.files import check_input

MAX_EXCHANGE_BYTES = 512 * 2**20
_FORMAT = "hmp-pl-exchange"
_VERSION = 1


class Exchange(Settings):
    """A file's first line holds all but the messages, and each further line holds one of those."""

    format: str = _FORMAT
    version: Literal[1] = 1
    env: str
    server: str
    step_seconds: StepSeconds
    level: LevelName = BATTLE_LEVEL
    game_version: Version = UNSTATED_VERSION
    messages: list[tuple[bytes, bytes]]  # each request with its reply, over whole episodes

    def to_bytes(self) -> bytes:
        # As strings, because a reply need not be strict JSON.
        rows = [{"request": request.decode(), "reply": reply.decode()} for request, reply in self.messages]
        return "".join(f"{json.dumps(row)}\n" for row in [self.model_dump(exclude={"messages"}), *rows]).encode()

    @classmethod
    def load(cls, path: Path) -> Self:
        check_input(path, MAX_EXCHANGE_BYTES, "make one with `hmp-pl compare --save`")
        header, messages = None, []
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if not (text := line.decode("utf-8-sig").strip()):
                    continue
                row = json.loads(text)
                if header is None:
                    header = cls._of_header(row)
                else:
                    messages.append((row["request"].encode(), row["reply"].encode()))
            except UserError as error:
                raise UserError(f"cannot read '{path}': {error}") from None
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                raise UserError(f"line {number} of '{path}' is not as `hmp-pl compare --save` writes it") from None
        if header is None or not messages:
            raise UserError(f"'{path}' holds no messages; make one with `hmp-pl compare --save`")
        return header.model_copy(update={"messages": messages})

    @classmethod
    def _of_header(cls, row: dict[str, object]) -> Self:
        if row["format"] != _FORMAT:
            raise ValueError(row["format"])
        if isinstance(row["version"], int) and row["version"] > _VERSION:
            raise UserError(f"its format {row['version']} is newer than this hmp-pl's {_VERSION}; upgrade hmp-pl")
        return cls.parse(row | {"messages": []})
