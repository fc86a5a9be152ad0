"""Draws obstacles in a GIF, and their key. Needs the plots extra."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmp_pl.replay.battle.format import Blockable, Replay
from hmp_pl.replay.battle.obstacles import Prism, prism_at
from hmp_pl.replay.common.pen import Colour, Pen, Point, tint

STONE, SCREEN, MARK = OBSTACLE_INKS = (112, 102, 88), (88, 130, 60), (117, 80, 200)
_SWATCH = Prism(x=0, y=0, yaw=0, length=12, width=9, radius=0, height=1)
_ENTRY_PIXELS = 32  # of the key, besides its text
_MOST_LETTERS = 40  # of the names in one entry


class _Look(NamedTuple):
    colour: Colour
    fill: float
    edge: float
    is_dashed: bool


def _look_of(blocks: Sequence[Blockable]) -> _Look:
    """An unbroken edge stops driving, and a strong fill stops sight. One that stops nothing only marks an area."""
    if not blocks:
        return _Look(MARK, 0.07, 2, True)
    is_solid = "driving" in blocks
    return _Look(STONE if is_solid else SCREEN, 0.36 if "sight" in blocks else 0.07, 1, not is_solid)


def _outlines(
    replay: Replay, time: float, pixel: Callable[[float, float], Point]
) -> Iterator[tuple[list[Point], _Look]]:
    for obstacle in replay.obstacles:
        if (prism := prism_at(obstacle, time)).height:
            corners = prism.outline()
            if replay.view == "side":
                left, right, base = corners[:, 0].min(), corners[:, 0].max(), -replay.arena.floor
                corners = np.c_[[left, right, right, left], base - prism.height * np.array([0, 0, 1, 1])]
            yield [pixel(x, y) for x, y in corners.tolist()], _look_of(replay.obstacle_kinds[obstacle.kind].blocks)


def _draw_edge(pen: Pen, corners: list[Point], look: _Look) -> None:
    (pen.dashes if look.is_dashed else pen.line)([*corners, corners[0]], look.colour, look.edge)


def draw_obstacles(
    pen: Pen, replay: Replay, time: float, pixel: Callable[[float, float], Point], draw_floor: Callable[[], None]
) -> None:
    """The pen's colours are opaque, so the floor's lines go over the faint fills, and every edge over all fills."""
    shown = sorted(_outlines(replay, time, pixel), key=lambda one: (one[1].fill, not one[1].is_dashed))
    faint = sum(look.fill < 0.1 for _, look in shown)
    for corners, look in shown[:faint]:
        pen.polygon(corners, tint(look.colour, look.fill))
    draw_floor()
    for corners, look in shown[faint:]:
        pen.polygon(corners, tint(look.colour, look.fill))
    for corners, look in shown:
        _draw_edge(pen, corners, look)


def draw_obstacle_key(pen: Pen, replay: Replay, at: Point, room: float, ink: Colour) -> None:
    """Kinds that block the same share an entry. Where room is short, all entries are cut by the same share."""
    names: dict[tuple[Blockable, ...], list[str]] = {}
    for kind in replay.obstacle_kinds:
        names.setdefault(kind.blocks, []).append(kind.name)
    texts = [
        f"{textwrap.shorten(', '.join(sharing), _MOST_LETTERS, placeholder='…')}: "
        f"{'blocks' if len(sharing) == 1 else 'block'} {', '.join(blocks) or 'nothing'}"
        for blocks, sharing in names.items()
    ]
    (x, y), widths = at, list(map(pen.width_of, texts))
    for blocks, text, width in zip(names, texts, widths, strict=True):
        look, corners = _look_of(blocks), [(x + 6 + right, y + down) for right, down in _SWATCH.outline().tolist()]
        pen.polygon(corners, tint(look.colour, look.fill))
        _draw_edge(pen, corners, look._replace(edge=1))
        x += _ENTRY_PIXELS + pen.text((x + 18, y), text, ink, (room - _ENTRY_PIXELS * len(texts)) * width / sum(widths))
