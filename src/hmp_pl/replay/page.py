"""Joins the viewer's files, and a replay, into one HTML page."""

import base64
import gzip
import html
from importlib.resources import files
from string import Template

import orjson

from hmp_pl.replay.catalogue import viewer_of
from hmp_pl.replay.common.viewer import AnyReplay, Viewer


def pack(replay: AnyReplay) -> str:
    """What the viewer loads. As base64, no name in a replay can be taken for markup."""
    framing = viewer_of(replay).framing(replay)
    content = orjson.dumps({"replay": orjson.Fragment(replay.to_json()), "framing": framing})
    return base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()


def replay_page(replay: AnyReplay) -> str:
    """A self-contained page that needs no network."""
    return _page(viewer_of(replay), replay.title, pack(replay), may_fetch="'none'")


def live_page(viewer: Viewer) -> str:
    """The viewer alone. It asks the server that sent it for episodes."""
    return _page(viewer, "Live view", "", may_fetch="'self'")


def _page(viewer: Viewer, title: str, packed: str, may_fetch: str) -> str:
    def read(name: str) -> str:
        return (files("hmp_pl.replay") / "viewer" / name).read_text(encoding="utf-8")

    views = f"{viewer.name}_views"
    # They share one scope, in this order.
    scripts = ("dom", "camera", *viewer.scripts, "gestures", "player", "live", "controls", views, "main")
    return Template(read("page.html")).substitute(
        title=html.escape(title),
        may_fetch=may_fetch,
        viewer=viewer.name,
        views=read(f"{views}.html"),
        style=read("style.css"),
        packed=packed,
        script="\n".join(read(f"{name}.js") for name in scripts),
    )
