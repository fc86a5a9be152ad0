"""Joins the viewer's files, and a replay, into one HTML page."""

import base64
import gzip
import html
from importlib.resources import files
from string import Template

import orjson

from hmp_pl.replay.format import Replay
from hmp_pl.replay.framing import follow_action

# They share one scope, in this order.
_SCRIPTS = ("dom", "recording", "camera", "brush", "scene", "gestures", "timeline", "panel", "player", "live", "main")


def pack(replay: Replay) -> str:
    """What the viewer loads. As base64, no name in a replay can be taken for markup."""
    framing = follow_action(replay).round(2).tolist()
    content = orjson.dumps({"replay": orjson.Fragment(replay.to_json()), "framing": framing})
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


def replay_page(replay: Replay) -> str:
    """A self-contained page that needs no network."""
    return _page(replay.title, pack(replay), may_fetch="'none'")


def live_page() -> str:
    """The viewer alone. It asks the server that sent it for episodes."""
    return _page("Live view", "", may_fetch="'self'")


def _page(title: str, packed: str, may_fetch: str) -> str:
    def read(name: str) -> str:
        return (files("hmp_pl.replay") / "viewer" / name).read_text(encoding="utf-8")

    return Template(read("page.html")).substitute(
        title=html.escape(title),
        may_fetch=may_fetch,
        style=read("style.css"),
        packed=packed,
        script="\n".join(read(f"{name}.js") for name in _SCRIPTS),
    )
