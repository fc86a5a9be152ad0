"""Reads a replay of any format."""

from pathlib import Path
from typing import cast

import orjson
from pydantic import ValidationError

from hmp_pl.errors import UserError
from hmp_pl.replay.catalogue import BY_FORMAT
from hmp_pl.replay.common.viewer import AnyReplay
from hmp_pl.system.files import check_input

MAX_BYTES = 256 * 2**20


def read_replay(path: Path) -> AnyReplay:
    check_input(path, MAX_BYTES, "write one with hmp-pl replay PLAYER -o FILE.json")
    try:
        content = orjson.loads(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise UserError(f"'{path}' is truncated or not JSON ({error}); record it again") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or (viewer := BY_FORMAT.get(str(content.get("format")))) is None:
        raise UserError(f"'{path}' is not a replay; write one with hmp-pl replay PLAYER -o FILE.json")
    if version > (newest := viewer.model.model_fields["format_version"].default):
        raise UserError(f"'{path}' has format version {version}, and this hmp_pl reads up to {newest}; upgrade hmp_pl")
    try:
        return cast(AnyReplay, viewer.model.model_validate(content))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{part}." for part in problem["loc"]).rstrip(".")
        detail = f"{where}: {problem['msg']}" if where else problem["msg"].removeprefix("Value error, ")
        raise UserError(f"'{path}' is damaged ({detail}); record it again") from None
