"""Draws a replay as a GIF, on white for print. Needs the plots extra."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image, ImageColor

from hmp_pl.envs.protocol import Array
from hmp_pl.replay.battle.format import NONE, Effect, KeyObject, Replay, Status, Unit
from hmp_pl.replay.battle.framing import follow_action
from hmp_pl.replay.battle.gif_obstacles import OBSTACLE_INKS, draw_obstacle_key, draw_obstacles
from hmp_pl.replay.common.pen import HEIGHT, PAPER, WIDTH, Colour, Pen, Point, tint

MAX_PICTURES = 600
# Okabe and Ito's palette, less the green that marks healing.
TEAM_COLOURS = [(0, 114, 178), (213, 94, 0), (204, 121, 167), (230, 159, 0), (86, 180, 233), (90, 90, 90)]
INK, _HEALING = (28, 34, 44), (0, 158, 115)
NEUTRAL = tint(INK, 10 / 14)  # one of the palette's tints
_HEADER, _FOOTER, _STRIP, _PAD = 58, 46, 22, 14
_TINTS, _TRAIL_PIECES = 15, 32
_PLAIN = Status(name="")
_PICTURE_MS, _LAST_PICTURE_MS, _SPEED_UP, _HURRY = 70, 2000, 2, 8
_BLAST_FRAMES, _DEATH_FRAMES, _TRAIL_FRAMES = 0.7, 2.0, 0.3


def replay_gif(replay: Replay) -> bytes:
    return as_gif(pictures(replay, picture_times(replay)))


def as_gif(frames: Iterable[Image.Image], *, fixed_camera: bool = False) -> bytes:
    """Under a fixed camera most pixels stay as they were, and are stored as transparent."""
    first, *rest = frames
    file = io.BytesIO()
    durations = [_PICTURE_MS] * len(rest) + [_LAST_PICTURE_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=fixed_camera)
    return file.getvalue()


def shared_palette(inks: Sequence[Colour], fills: Sequence[Colour] = ()) -> Image.Image:
    """For all pictures, so that colours do not flicker and only changes are stored. Inks come with their tints."""
    tints = [tint(ink, share) for ink in inks[: 256 // _TINTS] for share in np.linspace(0, 1, _TINTS)]
    palette = Image.new("P", (1, 1))
    palette.putpalette([part for colour in (*tints, *fills) for part in colour])
    return palette


def pictures(replay: Replay, times: Iterable[float]) -> Iterator[Image.Image]:
    paints = [ImageColor.getrgb(status.colour) for status in replay.statuses if status.colour]
    terrain = OBSTACLE_INKS if replay.obstacle_kinds else ()
    palette = shared_palette([INK, _HEALING, *TEAM_COLOURS[: len(replay.playing_teams)], *terrain, *paints])
    painter = _Painter(replay)
    return (painter.paint(time).quantize(palette=palette, dither=Image.Dither.NONE) for time in times)


def picture_times(replay: Replay) -> list[float]:
    """Hurries through what follows the last death, which in a fight is often a long stand-off."""
    deaths = [unit.death for unit in replay.units if unit.death is not None and unit.max_hp]
    last_death = max(deaths, default=replay.num_steps)
    settled = min(last_death + 2 * _DEATH_FRAMES, replay.num_steps)
    paced_length = settled + (replay.num_steps - settled) / _HURRY
    count = math.ceil(paced_length * replay.step_seconds * 1000 / (_SPEED_UP * _PICTURE_MS)) + 1
    paced = np.linspace(0, paced_length, min(count, MAX_PICTURES))
    return np.interp(paced, [0, settled, paced_length], [0, settled, replay.num_steps]).tolist()


def _without_jumps(unit: Unit, time: float) -> float:
    """The index in its lists for a time. In a step with a jump it waits at one end or the other."""
    for jump in unit.jumps:
        if math.ceil(jump) == math.ceil(time):
            return math.ceil(jump) - (time < jump) - unit.born
    return time - unit.born


def _between(rows: Array, index: float) -> Array:
    index = min(max(index, 0), len(rows) - 1)
    low, high = rows[math.floor(index)], rows[math.ceil(index)]
    return low + (high - low) * (index % 1)


class _Painter:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._pen, self._framing = replay, Pen(), follow_action(replay)
        self._tracks = [np.c_[self._flat(unit), np.unwrap(unit.yaw, period=360)] for unit in replay.units]
        self._object_tracks = [self._flat(item) for item in replay.objects]
        self._centre, self._scale = (0.0, 0.0), 1.0
        self._colours = [
            NEUTRAL if team.is_neutral else TEAM_COLOURS[index % len(TEAM_COLOURS)]
            for index, team in enumerate(replay.teams)
        ]
        self._neutral_kinds = sorted({unit.kind for unit in replay.units if replay.teams[unit.team].is_neutral})
        self._bottom = HEIGHT - _FOOTER - _STRIP * bool(replay.obstacle_kinds or self._neutral_kinds)  # of the field

    def _flat(self, body: Unit | KeyObject) -> Array:
        """Its track, as right and down."""
        return np.c_[body.x, body.y if self._replay.view == "top" else np.negative(body.z)].astype(float)

    def paint(self, time: float) -> Image.Image:
        replay, pen = self._replay, self._pen
        self._aim(time)
        pen.box(0, 0, WIDTH, HEIGHT, PAPER)
        draw_obstacles(pen, replay, time, self._pixel, self._floor)
        tracks = zip(replay.units, self._tracks, strict=True)
        states = [_between(track, _without_jumps(unit, time)).tolist() for unit, track in tracks]
        places = [self._pixel(x, y) for x, y, _ in states]
        self._objects(time, places, faces_eye=False)
        for unit, track, place in zip(replay.units, self._tracks, places, strict=True):
            if unit.death is not None and time >= unit.death:
                self._wreck(unit, place, (time - unit.death) / _DEATH_FRAMES)
            elif unit.is_alive(time) and replay.kinds[unit.kind].trail:
                self._trail(unit, track, time)
        for effect in replay.effects:
            if effect.start <= time < effect.end + _BLAST_FRAMES:
                self._effect(effect, time, places)
        bodies = zip(replay.units, places, states, strict=True)
        for unit, place, (_, _, yaw) in sorted(bodies, key=lambda body: not replay.kinds[body[0].kind].is_deck):
            if unit.is_alive(time):
                self._unit(unit, place, yaw, time - unit.born)
        self._objects(time, places, faces_eye=True)
        self._header(time)
        if self._bottom < HEIGHT - _FOOTER:
            self._strip()
        self._footer(time)
        return pen.picture()

    def _aim(self, time: float) -> None:
        x, y, half_width, half_height, rise = _between(self._framing, time).tolist()
        if self._replay.view == "side":
            y, half_height = -self._replay.arena.floor - max(rise, half_height) / 2, 0.55 * max(rise, half_height)
        self._centre = (x, y)
        self._scale = min(WIDTH / half_width, (self._bottom - _HEADER) / half_height) / 2

    def _pixel(self, x: float, y: float) -> Point:
        middle = (self._bottom + _HEADER) / 2
        return WIDTH / 2 + (x - self._centre[0]) * self._scale, middle + (y - self._centre[1]) * self._scale

    def _size(self, body: Unit | KeyObject) -> float:
        return max(2.5 + 1.1 * self._replay.kinds[body.kind].radius * self._scale, 4.5)

    def _floor(self) -> None:
        arena, pen = self._replay.arena, self._pen
        if self._replay.view == "side":
            level = self._pixel(0, -arena.floor)[1]
            pen.box(0, level, WIDTH, HEIGHT, tint(INK, 0.08))
            pen.line([(0, level), (WIDTH, level)], tint(INK, 0.5))
            return
        (left, top), (right, bottom) = self._pixel(*arena.bounds[:2]), self._pixel(*arena.bounds[2:])
        gap = arena.grid * self._scale
        if gap >= 4:
            for x in np.arange(max(left, left % gap), min(right + 1, WIDTH), gap):
                pen.line([(x, max(top, 0)), (x, min(bottom, HEIGHT))], tint(INK, 0.08))
            for y in np.arange(max(top, top % gap), min(bottom + 1, HEIGHT), gap):
                pen.line([(max(left, 0), y), (min(right, WIDTH), y)], tint(INK, 0.08))
        for wall in arena.walls:
            pen.line([self._pixel(*point) for point in wall], tint(INK, 0.5), 2)

    def _objects(self, time: float, places: Sequence[Point], *, faces_eye: bool) -> None:
        """Signs go over the units, and zones under them."""
        for item, track in zip(self._replay.objects, self._object_tracks, strict=True):
            kind, place, colour = self._replay.kinds[item.kind], self._pixel(*_between(track, time)), tint(INK, 0.7)
            if item.holder and (holder := item.holder[min(int(time), len(item.holder) - 1)]) != NONE:
                place, colour = places[holder], self._colours[self._replay.units[holder].team]
            for reach in () if faces_eye else kind.ranges.values():
                self._pen.ring(place, reach * self._scale, tint(colour, 0.4))
            if kind.faces_eye and faces_eye:
                self._pen.shape(kind.outline, place, self._size(item), 0, colour)
            elif not (kind.faces_eye or faces_eye):
                self._pen.shape(kind.outline, place, kind.radius * self._scale, 0, tint(colour, 0.2), colour)

    def _trail(self, unit: Unit, track: Array, time: float) -> None:
        age = _without_jumps(unit, time)
        landed = [math.ceil(jump) - unit.born for jump in unit.jumps if jump <= time]
        ages = np.linspace(max([age - self._replay.kinds[unit.kind].trail, *landed]), age, _TRAIL_PIECES + 1)
        x, y = (np.interp(ages, np.arange(len(track)), track[:, axis]) for axis in (0, 1))
        self._pen.line(list(map(self._pixel, x, y)), tint(self._colours[unit.team], 0.28))

    def _wreck(self, unit: Unit, place: Point, age: float) -> None:
        colour, size = self._colours[unit.team], self._size(unit)
        self._pen.cross(place, 0.4 * size, tint(colour, 0.4))
        if age < 1:
            self._pen.ring(place, size * (1.2 + 2.5 * age), tint(colour, 1 - age))

    def _effect(self, effect: Effect, time: float, places: Sequence[Point]) -> None:
        pen, source = self._pen, self._replay.units[effect.source]
        colour, size = self._colours[source.team], self._size(source)
        if effect.kind == "missile":
            times, xs, ys, _ = zip(*effect.path, strict=True)
            tail, head = (
                self._pixel(float(np.interp(at, times, xs)), float(np.interp(at, times, ys)))
                for at in (time - _TRAIL_FRAMES, time)
            )
            if time < effect.end:
                pen.line([tail, head], tint(colour, 0.45), 1.5)
                pen.ring(head, min(max(1.5, 0.25 * size), 4), colour, filled=True)
            else:
                age = (time - effect.end) / _BLAST_FRAMES
                pen.ring(head, size * (0.8 + age), tint(colour, 0.8 * (1 - age)))
        elif time < effect.end:
            ends, age = (
                [places[effect.source], places[effect.target]],
                (time - effect.start) / (effect.end - effect.start),
            )
            if effect.kind == "beam":
                pen.line(ends, tint(colour, 0.8), 2)
            elif effect.kind == "heal":
                pen.line(ends, tint(_HEALING, 0.43))
            else:
                pen.burst(
                    ends[1], size * (2.2 + 1.5 * age), tint(INK if effect.kind == "collision" else colour, 1 - age)
                )
                if effect.kind == "catch":
                    pen.line(ends, tint(colour, 1 - age))

    def _unit(self, unit: Unit, place: Point, yaw: float, age: float) -> None:
        kind, index = self._replay.kinds[unit.kind], unit.status[int(age)] if int(age) < len(unit.status) else NONE
        status = _PLAIN if index == NONE else self._replay.statuses[index]
        colour = ImageColor.getrgb(status.colour) if status.colour else self._colours[unit.team]
        size, strength = status.scale * self._size(unit), 0 if status.hollow else 0.3 if kind.is_deck else 1
        fill, edge = tint(colour, strength), PAPER if strength == 1 else colour
        self._pen.shape(kind.outline, place, size, 0 if kind.faces_eye else yaw, fill, edge)
        if unit.max_hp and status.scale >= 1:
            hp = unit.hp[int(age)] + (unit.hp[math.ceil(age)] - unit.hp[int(age)]) * (age % 1)
            left, top = place[0] - size, place[1] - 1.4 * size - 4
            self._pen.box(left, top, 2 * size, 1.5, tint(INK, 0.16))
            self._pen.box(left, top, 2 * size * min(max(hp / unit.max_hp, 0), 1), 1.5, colour)

    def _header(self, time: float) -> None:
        replay, pen, muted = self._replay, self._pen, tint(INK, 0.7)
        pen.box(0, 0, WIDTH, _HEADER, PAPER)
        pen.line([(0, _HEADER), (WIDTH, _HEADER)], tint(INK, 0.16))
        over = time == replay.num_steps and replay.result
        x: float = _PAD
        teams = replay.playing_teams
        for index, team in enumerate(teams):
            room = 370 / len(teams) - 10
            x += pen.text((x, 19), team.name, self._colours[index], room, bold=True) + 7
            living = sum(unit.team == index and unit.is_alive(time) for unit in replay.units)
            won = over and index in over.winners
            pen.text((x, 20), "wins" if won else f"{living} alive", INK if won else muted, 70)
            x += 62
        clock = f"{replay.num_steps} steps" if over else f"step {int(time)} of {replay.num_steps}"
        ending = f"{'' if over.winners or len(teams) == 1 else 'draw, '}{over.reason} · " if over else ""
        pen.text((WIDTH - _PAD, 20), ending + clock, muted, WIDTH - x, "rm")
        if over and over.decided_by:  # in the key's place, since a banner would hide units
            caption_end = WIDTH - pen.text((WIDTH - _PAD, 42), over.decided_by, INK, WIDTH / 2, "rm") - 2 * _PAD
        else:
            caption_end = self._key(muted)
        pen.text((_PAD, 42), replay.caption, muted, caption_end - _PAD)

    def _key(self, colour: Colour) -> float:
        """Names the shapes, from the right, and returns how far left that went."""
        names: dict[tuple[Point, ...], list[str]] = {}
        for index, kind in enumerate(self._replay.kinds):
            if index not in self._neutral_kinds:
                names.setdefault(tuple(kind.outline), []).append(kind.name)
        x: float = WIDTH - _PAD
        for outline, sharing in reversed(list(names.items())[:5]):
            x -= self._pen.text((x, 42), ", ".join(sharing), colour, 76, "rm") + 11
            self._icon(outline, (x, 42), colour)
            x -= 18
        return x

    def _icon(self, outline: Sequence[Point], place: Point, colour: Colour) -> None:
        centred = np.array(outline) - (np.min(outline, axis=0) + np.max(outline, axis=0)) / 2
        self._pen.shape(centred.tolist(), place, 6 / max(np.abs(centred).max(), 1), 0, colour)

    def _strip(self) -> None:
        """The key to the neutral units, on the right, and to the obstacles."""
        replay, pen, muted, y = self._replay, self._pen, tint(INK, 0.7), self._bottom + _STRIP / 2
        pen.box(0, self._bottom, WIDTH, _STRIP, PAPER)
        pen.line([(0, self._bottom), (WIDTH, self._bottom)], tint(INK, 0.16))
        x: float = WIDTH - _PAD
        for kind in (replay.kinds[index] for index in reversed(self._neutral_kinds[:3])):
            x -= pen.text((x, y), f"neutral {kind.name}", muted, 110, "rm") + 11
            self._icon(kind.outline, (x, y), NEUTRAL)
            x -= 18
        draw_obstacle_key(pen, replay, (_PAD, y), x - _PAD, muted)

    def _footer(self, time: float) -> None:
        """Each team's gauge so far, with its deaths marked."""
        replay, pen = self._replay, self._pen
        pen.box(0, HEIGHT - _FOOTER, WIDTH, _FOOTER, PAPER)
        pen.line([(0, HEIGHT - _FOOTER), (WIDTH, HEIGHT - _FOOTER)], tint(INK, 0.16))
        left = _PAD + pen.text((_PAD, HEIGHT - _FOOTER / 2), replay.gauge, tint(INK, 0.7), 130) + 10
        xs = np.linspace(left, WIDTH - _PAD, replay.num_steps + 1)
        gauges = np.array([team.gauge for team in replay.playing_teams]).T
        ys = HEIGHT - 7 - (_FOOTER - 15) * gauges / max(gauges.max(), 1)
        for team, heights in enumerate(ys.T):
            pen.line(list(zip(xs, heights, strict=True)), tint(self._colours[team], 0.22), 1.5)
        for team, heights in enumerate(ys.T):
            pen.line(list(zip(xs, heights, strict=True))[: int(time) + 1], self._colours[team], 1.5)
        for unit in replay.units:
            if unit.death is not None and unit.last_frame <= time and not replay.teams[unit.team].is_neutral:
                pen.cross((xs[unit.last_frame], ys[unit.last_frame, unit.team]), 2.5, self._colours[unit.team])
