"""Arithmetic for rules. The series stand in for a library's functions, which round differently on each device."""

import math

from hmp_pl.compiler.language import Double, Key, Vector, f32, f64, u64

ZERO, ONE, INFINITY = f32(0), f32(1), f32(math.inf)
ORIGIN = Vector(ZERO, ZERO, ZERO)

# A quarter turn in three parts. The first two are short enough for their multiples to be exact.
_QUARTER_HIGH = float(f32(math.pi / 2))
_QUARTER_MIDDLE, _QUARTER_LOW = math.pi / 2 - _QUARTER_HIGH, 6.123233995736766e-17
_TAN_SIXTEENTH_TURN = math.sqrt(2) - 1

_GOLDEN = u64(0x9E3779B97F4A7C15)
_FIRST_MIX, _SECOND_MIX = u64(0xBF58476D1CE4E5B9), u64(0x94D049BB133111EB)


def square(value: float) -> float:
    return value * value


def clamp(value: float, low: float, high: float) -> float:
    return max(low, min(high, value))


def dot(a: Vector, b: Vector) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


def ground_gap2(a: Vector, b: Vector) -> float:
    """The square of the distance on the ground."""
    return square(a.x - b.x) + square(a.y - b.y)


def gap2(a: Vector, b: Vector) -> float:
    return ground_gap2(a, b) + square(a.z - b.z)


def gap_beyond(a: float, b: float, margin: float) -> float:
    return max(abs(a - b) - margin, ZERO)


def _sine_after(angle: Double, quarter_turns: int) -> Double:
    turns = math.floor(angle * (2 / math.pi) + 0.5)
    rest = angle - turns * _QUARTER_HIGH - turns * _QUARTER_MIDDLE - turns * _QUARTER_LOW
    quarter, sine, cosine = turns + quarter_turns, 1.0, 1.0
    for term in range(9, 0, -1):
        sine = 1 - rest * rest * (1 / (2 * term * (2 * term + 1))) * sine
        cosine = 1 - rest * rest * (1 / (2 * term * (2 * term - 1))) * cosine
    value = cosine if quarter & 1 else rest * sine
    return -value if quarter & 2 else value


def sin(angle: Double) -> Double:
    return _sine_after(angle, 0)


def cos(angle: Double) -> Double:
    return _sine_after(angle, 1)


def tan(angle: float) -> float:
    return sin(angle) / cos(angle)


def atan2(y: float, x: float) -> float:
    short, long = f64(min(abs(x), abs(y))), f64(max(abs(x), abs(y)))
    is_steep = short > _TAN_SIXTEENTH_TURN * long
    ratio = (short - long if is_steep else short) / max(short + long if is_steep else long, 1e-300)
    series = 0.0
    for term in range(12, -1, -1):
        series = 1 / (2 * term + 1) - ratio * ratio * series
    angle = ratio * series + (math.pi / 4 if is_steep else 0.0)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if math.copysign(ONE, x) < 0 else angle, f64(y))


def exp(power: float) -> float:
    """For powers up to 0."""
    small, value = max(f64(power), -128.0) / 1024, 1.0
    for term in range(10, 0, -1):
        value = 1 + small * (1 / term) * value
    for _ in range(10):
        value *= value
    return value


def wrapped(degrees: Double) -> Double:
    """The same angle, from -180 up to but not including 180."""
    return degrees - 360 * math.floor((degrees + 180) / 360)


def fold(key: Key, counter: int) -> Key:
    """As `streams.fold`."""
    mixed = key + u64(counter + 1) * _GOLDEN
    mixed = (mixed ^ mixed >> u64(30)) * _FIRST_MIX
    mixed = (mixed ^ mixed >> u64(27)) * _SECOND_MIX
    return mixed ^ mixed >> u64(31)


def uniform(key: Key, counter: int) -> Double:
    """Number `counter` of those that `streams.uniform` gives for the key."""
    return (fold(key, counter) >> u64(11)) * 2.0**-53


def moved_on(key: Key) -> Key:
    """The key whose numbers are those of this one, without the first."""
    return key + _GOLDEN
