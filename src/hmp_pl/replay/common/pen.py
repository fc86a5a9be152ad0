"""Smooth lines, shapes and text for a GIF. Needs the plots extra."""

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hmp_pl.envs.protocol import Array

Colour = tuple[int, ...]
Point = tuple[float, float]

WIDTH, HEIGHT = 720, 540
PAPER = (255, 255, 255)
_FINE = 2  # drawn this much larger and then reduced, since Pillow does not smooth edges
_DASH_PIXELS, _MOST_DASHES = 11, 2048


def tint(colour: Colour, strength: float) -> Colour:
    return tuple(round(paper + (part - paper) * strength) for part, paper in zip(colour, PAPER, strict=True))


class Pen:
    """Draws in the pixels of the finished picture."""

    def __init__(self) -> None:
        fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
        self._plain = ImageFont.truetype(fonts / "DejaVuSans.ttf", 11 * _FINE)
        self._bold = ImageFont.truetype(fonts / "DejaVuSans-Bold.ttf", 14 * _FINE)
        self._image = Image.new("RGB", (WIDTH * _FINE, HEIGHT * _FINE))
        self._draw = ImageDraw.Draw(self._image)

    def picture(self) -> Image.Image:
        return self._image.reduce(_FINE)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self._draw.rectangle([x * _FINE, y * _FINE, (x + width) * _FINE, (y + height) * _FINE], colour)

    def mosaic(self, colours: Array, side: int) -> None:
        """Fills a square in the top left corner from `colours`, uint8 [row, column, 3]."""
        self._image.paste(Image.fromarray(colours).resize((side * _FINE,) * 2, Image.Resampling.NEAREST))

    def line(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        self._draw.line([(x * _FINE, y * _FINE) for x, y in points], colour, round(width * _FINE))

    def dashes(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        """Their number is a power of two, so that they do not crawl along a line that grows or shrinks."""
        path = np.array([complex(*point) for point in points])
        along = np.r_[0, np.abs(np.diff(path)).cumsum()]
        count = min(2 ** round(math.log2(max(along[-1] / _DASH_PIXELS, 8))), _MOST_DASHES)
        for dash in np.interp((np.arange(count)[:, None] + [0, 0.3, 0.6]) * along[-1] / count, along, path).tolist():
            self.line([(point.real, point.imag) for point in dash], colour, width)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.polygon([(x * _FINE, y * _FINE) for x, y in points], colour)

    def ring(self, centre: Point, radius: float, colour: Colour, *, filled: bool = False) -> None:
        corners = [(centre[axis] + sign * radius) * _FINE for sign in (-1, 1) for axis in (0, 1)]
        self._draw.ellipse(corners, colour if filled else None, colour, 3)

    def cross(self, centre: Point, size: float, colour: Colour) -> None:
        x, y = centre
        for slope in (-size, size):
            self.line([(x - size, y - slope), (x + size, y + slope)], colour, 1.5)

    def burst(self, centre: Point, size: float, colour: Colour) -> None:
        for ray in range(8):
            cos, sin = math.cos(ray * math.tau / 8), math.sin(ray * math.tau / 8)
            self.line(
                [(centre[0] + reach * cos, centre[1] + reach * sin) for reach in (0.55 * size, size)], colour, 1.5
            )

    def shape(
        self, outline: Sequence[Point], centre: Point, size: float, yaw: float, colour: Colour, edge: Colour = PAPER
    ) -> None:
        cos, sin = size * math.cos(math.radians(yaw)), size * math.sin(math.radians(yaw))
        points = [(centre[0] + x * cos - y * sin, centre[1] + x * sin + y * cos) for x, y in outline]
        self._draw.polygon([(x * _FINE, y * _FINE) for x, y in points], colour, edge, 1 if edge == PAPER else 3)

    def width_of(self, text: str) -> float:
        return self._plain.getlength(text) / _FINE

    def text(self, at: Point, text: str, colour: Colour, room: float, anchor: str = "lm", bold: bool = False) -> float:
        """Shortens the text to fit in `room`, and returns its width."""
        font, text = self._bold if bold else self._plain, " ".join(text[:200].split())
        while len(text) > 1 and font.getlength(text) > room * _FINE:
            text = text[:-2] + "…"
        self._draw.text((at[0] * _FINE, at[1] * _FINE), text, colour, font, anchor)
        return font.getlength(text) / _FINE
