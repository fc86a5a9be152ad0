"""Draws a replay from above as a GIF, on white for print. Needs the plots extra."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hmp_pl.envs.protocol import Array
from hmp_pl.replay.format import Effect, Replay, Unit
from hmp_pl.replay.framing import follow_action

Colour = tuple[int, ...]
Point = tuple[float, float]

WIDTH, HEIGHT = 720, 540
MAX_PICTURES = 600
# Okabe and Ito's palette, less the green that marks healing.
TEAM_COLOURS = [(0, 114, 178), (213, 94, 0), (204, 121, 167), (230, 159, 0), (86, 180, 233), (90, 90, 90)]
_PAPER, _INK, _HEALING = (255, 255, 255), (28, 34, 44), (0, 158, 115)
_HEADER, _FOOTER, _PAD = 58, 46, 14
_FINE = 2  # drawn this much larger and then reduced, since Pillow does not smooth edges
_PICTURE_MS, _LAST_PICTURE_MS, _SPEED_UP, _HURRY = 70, 2000, 2, 8
_BLAST_FRAMES, _DEATH_FRAMES, _TRAIL_FRAMES = 0.7, 2.0, 0.3


def replay_gif(replay: Replay) -> bytes:
    # One palette for all pictures, so that colours do not flicker and only changes are stored.
    inks = [_INK, _HEALING, *TEAM_COLOURS[: len(replay.teams)]]
    palette = Image.new("P", (1, 1))
    palette.putpalette([part for ink in inks for share in np.linspace(0, 1, 15) for part in _tint(ink, share)])
    painter = _Painter(replay)
    first, *rest = (
        painter.paint(time).quantize(palette=palette, dither=Image.Dither.NONE) for time in picture_times(replay)
    )
    file = io.BytesIO()
    durations = [_PICTURE_MS] * len(rest) + [_LAST_PICTURE_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
    return file.getvalue()


def picture_times(replay: Replay) -> list[float]:
    """Hurries through what follows the last death, which is often a long stand-off."""
    last_death = max((unit.death for unit in replay.units if unit.death is not None), default=replay.num_steps)
    settled = min(last_death + 2 * _DEATH_FRAMES, replay.num_steps)
    paced_length = settled + (replay.num_steps - settled) / _HURRY
    count = math.ceil(paced_length * replay.step_seconds * 1000 / (_SPEED_UP * _PICTURE_MS)) + 1
    paced = np.linspace(0, paced_length, min(count, MAX_PICTURES))
    return np.interp(paced, [0, settled, paced_length], [0, settled, replay.num_steps]).tolist()


def _tint(colour: Colour, strength: float) -> Colour:
    return tuple(round(paper + (part - paper) * strength) for part, paper in zip(colour, _PAPER, strict=True))


def _team_colour(team: int) -> Colour:
    return TEAM_COLOURS[team % len(TEAM_COLOURS)]


def _between(rows: Array, index: float) -> Array:
    index = min(max(index, 0), len(rows) - 1)
    low, high = rows[math.floor(index)], rows[math.ceil(index)]
    return low + (high - low) * (index % 1)


class _Pen:
    """Draws in the pixels of the finished picture."""

    def __init__(self) -> None:
        fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
        self._plain = ImageFont.truetype(fonts / "DejaVuSans.ttf", 11 * _FINE)
        self._bold = ImageFont.truetype(fonts / "DejaVuSans-Bold.ttf", 14 * _FINE)
        self.image = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE))
        self._draw = ImageDraw.Draw(self.image)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self._draw.rectangle([x * _FINE, y * _FINE, (x + width) * _FINE, (y + height) * _FINE], colour)

    def line(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        self._draw.line([(x * _FINE, y * _FINE) for x, y in points], colour, round(width * _FINE))

    def ring(self, centre: Point, radius: float, colour: Colour, *, filled: bool = False) -> None:
        corners = [(centre[axis] + sign * radius) * _FINE for sign in (-1, 1) for axis in (0, 1)]
        self._draw.ellipse(corners, colour if filled else None, colour, 3)

    def cross(self, centre: Point, size: float, colour: Colour) -> None:
        x, y = centre
        for slope in (-size, size):
            self.line([(x - size, y - slope), (x + size, y + slope)], colour, 1.5)

    def shape(self, outline: Sequence[Point], centre: Point, size: float, yaw: float, colour: Colour) -> None:
        cos, sin = size * math.cos(math.radians(yaw)), size * math.sin(math.radians(yaw))
        points = [(centre[0] + x * cos - y * sin, centre[1] + x * sin + y * cos) for x, y in outline]
        self._draw.polygon([(x * _FINE, y * _FINE) for x, y in points], colour, _PAPER)

    def text(self, at: Point, text: str, colour: Colour, room: float, anchor: str = "lm", bold: bool = False) -> float:
        """Shortens the text to fit in `room`, and returns its width."""
        font, text = self._bold if bold else self._plain, " ".join(text[:200].split())
        while len(text) > 1 and font.getlength(text) > room * _FINE:
            text = text[:-2] + "…"
        self._draw.text((at[0] * _FINE, at[1] * _FINE), text, colour, font, anchor)
        return font.getlength(text) / _FINE


class _Painter:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._pen, self._framing = replay, _Pen(), follow_action(replay)
        self._tracks = [np.array([u.x, u.y, np.unwrap(u.yaw, period=360), u.hp], float).T for u in replay.units]
        self._strength = np.zeros((replay.num_steps + 1, len(replay.teams)))
        for unit in replay.units:
            self._strength[unit.born : unit.last_frame + 1, unit.team] += unit.hp
        self._centre, self._scale = (0.0, 0.0), 1.0

    def paint(self, time: float) -> Image.Image:
        replay, pen = self._replay, self._pen
        x, y, half_width, half_height = _between(self._framing, time).tolist()
        self._centre = (x, y)
        self._scale = min(WIDTH / half_width, (HEIGHT - _HEADER - _FOOTER) / half_height) / 2
        pen.box(0, 0, WIDTH, HEIGHT, _PAPER)
        self._floor()
        states = [_between(track, time - u.born).tolist() for u, track in zip(replay.units, self._tracks, strict=True)]
        places = [self._pixel(x, y) for x, y, _, _ in states]
        for unit, place in zip(replay.units, places, strict=True):
            if unit.death is not None and time >= unit.death:
                self._wreck(unit, place, (time - unit.death) / _DEATH_FRAMES)
        for effect in replay.effects:
            if effect.start <= time < effect.end + _BLAST_FRAMES:
                self._effect(effect, time, places)
        for unit, place, (_, _, yaw, hp) in zip(replay.units, places, states, strict=True):
            if unit.is_alive(time):
                self._unit(unit, place, yaw, hp)
        self._header(time)
        self._footer(time)
        return pen.image.reduce(_FINE)

    def _pixel(self, x: float, y: float) -> Point:
        middle = (HEIGHT + _HEADER - _FOOTER) / 2
        return WIDTH / 2 + (x - self._centre[0]) * self._scale, middle + (y - self._centre[1]) * self._scale

    def _size(self, unit: Unit) -> float:
        return 2.5 + 1.1 * self._replay.kinds[unit.kind].radius * self._scale

    def _floor(self) -> None:
        arena = self._replay.arena
        (left, top), (right, bottom) = self._pixel(*arena.bounds[:2]), self._pixel(*arena.bounds[2:])
        gap = arena.grid * self._scale
        if gap >= 4:
            for x in np.arange(max(left, left % gap), min(right, WIDTH), gap):
                self._pen.line([(x, max(top, 0)), (x, min(bottom, HEIGHT))], _tint(_INK, 0.08))
            for y in np.arange(max(top, top % gap), min(bottom, HEIGHT), gap):
                self._pen.line([(max(left, 0), y), (min(right, WIDTH), y)], _tint(_INK, 0.08))
        left, top, right, bottom = np.clip([left, top, right, bottom], -_PAD, WIDTH + _PAD).tolist()
        self._pen.line([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], _tint(_INK, 0.5), 2)

    def _wreck(self, unit: Unit, place: Point, age: float) -> None:
        colour, size = _team_colour(unit.team), self._size(unit)
        self._pen.cross(place, 0.4 * size, _tint(colour, 0.4))
        if age < 1:
            self._pen.ring(place, size * (1.2 + 2.5 * age), _tint(colour, 1 - age))

    def _effect(self, effect: Effect, time: float, places: Sequence[Point]) -> None:
        pen, source = self._pen, self._replay.units[effect.source]
        colour, size = _team_colour(source.team), self._size(source)
        if effect.kind == "missile":
            times, xs, ys, _ = zip(*effect.path, strict=True)
            tail, head = (
                self._pixel(float(np.interp(at, times, xs)), float(np.interp(at, times, ys)))
                for at in (time - _TRAIL_FRAMES, time)
            )
            if time < effect.end:
                pen.line([tail, head], _tint(colour, 0.45), 1.5)
                pen.ring(head, max(1.5, 0.25 * size), colour, filled=True)
            else:
                age = (time - effect.end) / _BLAST_FRAMES
                pen.ring(head, size * (0.8 + age), _tint(colour, 0.8 * (1 - age)))
        elif time < effect.end and effect.kind == "beam":
            pen.line([places[effect.source], places[effect.target]], _tint(colour, 0.8), 2)
        elif time < effect.end:
            pen.line([places[effect.source], places[effect.target]], _tint(_HEALING, 0.43))

    def _unit(self, unit: Unit, place: Point, yaw: float, hp: float) -> None:
        colour, size = _team_colour(unit.team), self._size(unit)
        self._pen.shape(self._replay.kinds[unit.kind].outline, place, size, yaw, colour)
        left, top = place[0] - size, place[1] - 1.4 * size - 4
        self._pen.box(left, top, 2 * size, 1.5, _tint(_INK, 0.16))
        self._pen.box(left, top, 2 * size * min(max(hp / unit.max_hp, 0), 1), 1.5, colour)

    def _header(self, time: float) -> None:
        replay, pen, muted = self._replay, self._pen, _tint(_INK, 0.7)
        pen.box(0, 0, WIDTH, _HEADER, _PAPER)
        pen.line([(0, _HEADER), (WIDTH, _HEADER)], _tint(_INK, 0.16))
        over = time == replay.num_steps and replay.result
        x: float = _PAD
        for index, team in enumerate(replay.teams):
            room = 520 / len(replay.teams) - 90
            x += pen.text((x, 19), team.name, _team_colour(index), room, bold=True) + 7
            living = sum(unit.team == index and unit.is_alive(time) for unit in replay.units)
            won = over and index in over.winners
            pen.text((x, 20), "wins" if won else f"{living} alive", _INK if won else muted, 70)
            x += 76
        clock = f"step {int(time)} of {replay.num_steps}"
        ending = f"{'' if over.winners else 'draw, '}{over.reason} · " if over else ""
        pen.text((WIDTH - _PAD, 20), ending + clock, muted, WIDTH - x, "rm")
        x = WIDTH - _PAD
        for kind in reversed(replay.kinds[:5]):
            x -= pen.text((x, 42), kind.name, muted, 70, "rm") + 11
            pen.shape(kind.outline, (x, 42), 5.5, 0, muted)
            x -= 18
        pen.text((_PAD, 42), replay.caption, muted, x - _PAD)

    def _footer(self, time: float) -> None:
        """Each team's hit points so far, with its deaths marked."""
        replay, pen = self._replay, self._pen
        pen.box(0, HEIGHT - _FOOTER, WIDTH, _FOOTER, _PAPER)
        pen.line([(0, HEIGHT - _FOOTER), (WIDTH, HEIGHT - _FOOTER)], _tint(_INK, 0.16))
        left = _PAD + pen.text((_PAD, HEIGHT - _FOOTER / 2), "hit points", _tint(_INK, 0.7), 100) + 10
        xs = np.linspace(left, WIDTH - _PAD, replay.num_steps + 1)
        ys = HEIGHT - 7 - (_FOOTER - 15) * self._strength / max(self._strength.max(), 1)
        for team, heights in enumerate(ys.T):
            pen.line(list(zip(xs, heights, strict=True)), _tint(_team_colour(team), 0.22), 1.5)
        for team, heights in enumerate(ys.T):
            pen.line(list(zip(xs, heights, strict=True))[: int(time) + 1], _team_colour(team), 1.5)
        for unit in replay.units:
            if unit.death is not None and unit.last_frame <= time:
                pen.cross((xs[unit.last_frame], ys[unit.last_frame, unit.team]), 2.5, _team_colour(unit.team))
