"""JSON with comments and trailing commas."""

import json
import re
from pathlib import Path
from typing import Any

from hmp_pl.errors import UserError
from hmp_pl.system.files import check_input

MAX_BYTES = 2**20

# A string is matched first, so that a `//` or a comma within one is left alone. No branch can fail once it has
# begun, which keeps the scan linear on any input.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT_OR_ODD_SPACE = re.compile(rf"{_STRING}|((?://|#)[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|[^\S\n])")
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")


def _blank(found: re.Match[str]) -> str:
    """Spaces in place of what is removed, so that errors point at the right line and column."""
    return found[0] if found[1] is None else re.sub(r"[^\n]", " ", found[1])


def _refuse_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values and values[key] != value:
            raise ValueError(f"{key!r:.100} is given twice, with different values; remove one")
        values[key] = value
    return values


def parse_jsonc(text: str) -> Any:
    text = re.sub(r"\r+\n?", "\n", text)
    plain = _TRAILING_COMMA.sub(_blank, _COMMENT_OR_ODD_SPACE.sub(_blank, text))
    return json.loads(plain, object_pairs_hook=_refuse_conflicts)


def _decode(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        # Comments saved in a local code page do no harm. Settings that were are refused once parsed.
        return content.decode("utf-8-sig", errors="surrogateescape")


def read_jsonc(path: Path) -> Any:
    check_input(path, MAX_BYTES, "give an HMP experiment file")
    try:
        document = parse_jsonc(_decode(path.read_bytes()))
        json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UserError(f"'{path}' is not valid JSONC at {place}: {error.msg.removesuffix(' at')}") from None
    except UnicodeError:
        raise UserError(f"'{path}' has a setting that is not Unicode text; save the file as UTF-8") from None
    except RecursionError:
        raise UserError(f"'{path}' is nested too deeply to be an experiment file") from None
    except ValueError as error:
        raise UserError(f"in '{path}', {error}") from None
    return document
