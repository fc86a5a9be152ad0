"""What compiled rules compute, and what the compiler refuses."""

import math

import numpy as np
import pytest

from hmp_pl import streams
from hmp_pl.compiler.building import build
from hmp_pl.compiler.cpu import this_machine
from hmp_pl.compiler.language import Array, Double, Key, Record, Row, Set, Short, Table, Vector, across, f32, members
from hmp_pl.compiler.maths import atan2, cos, exp, fold, sin, uniform, wrapped
from hmp_pl.compiler.memory import Records, Tables, as_sets, open_device
from hmp_pl.errors import UserError

CPU = open_device("cpu", threads=3)


class Sums(Record):
    angle: Double
    x: float
    y: float
    key: Key
    sine: Double
    cosine: Double
    turned: Double
    heading: float
    decay: float
    draw: Double


def work_out(index: int, sums: Array[Sums]) -> None:
    one = sums[index]
    one.sine, one.cosine, one.turned = sin(one.angle), cos(one.angle), wrapped(one.angle)
    one.heading, one.decay, one.draw = atan2(one.y, one.x), exp(-abs(one.x)), uniform(fold(one.key, index), 3)


def test_the_series_are_as_good_as_a_librarys_functions():
    dice, count = np.random.default_rng(0), 20_000
    angle, x, y = dice.normal(size=(3, count)) * 10 ** dice.uniform(-3, [[5], [2], [2]], (3, count))
    angle[:9], keys = np.arange(-4, 5) * math.pi / 2, streams.fold(7, np.arange(count))
    x[:16], y[:16] = (axis.ravel() for axis in np.meshgrid(*[[0.0, -0.0, 1.0, -1.0]] * 2))
    sums = Records(CPU, Sums, count, angle=angle, x=x, y=y, key=keys)
    x, y = sums["x"].astype(float), sums["y"].astype(float)

    CPU.launch(work_out, count, sums)

    np.testing.assert_allclose([sums["sine"], sums["cosine"]], [np.sin(angle), np.cos(angle)], rtol=1e-13)
    np.testing.assert_allclose(sums["turned"], (angle + 180) % 360 - 180, atol=1e-10)
    np.testing.assert_array_max_ulp(sums["heading"], np.arctan2(y, x).astype(np.float32))
    np.testing.assert_array_max_ulp(sums["decay"], np.exp(-np.abs(x)).astype(np.float32))
    assert (np.signbit(sums["heading"]) == np.signbit(y)).all()
    assert (sums["draw"] == streams.uniform(streams.fold(keys, np.arange(count)), 4)[:, 3]).all()


class Ball(Row):
    position: Vector
    turn: int


class Pitch(Record):
    balls: Table[Ball]
    chosen: Set


def kick(index: int, pitches: Array[Pitch]) -> None:
    pitch, turn = pitches[index], 0
    for block in range(len(pitch.chosen)):
        for uid in across(block, pitch.chosen[block]):
            pitch.balls[uid].position += Vector(uid, 1, 0) * f32(2)
    for uid in members(pitch.chosen):
        pitch.balls[uid].turn = turn = turn + 1


@pytest.mark.parametrize("size", [1, 32, 33, 1024])
def test_the_host_and_the_rules_agree_on_tables_and_sets(size):
    chosen, balls = np.random.default_rng(size).random((5, size)) < 0.3, Tables(CPU, Ball, 5, size)
    balls["position"] = (1, 2, 3)
    pitches = Records(CPU, Pitch, 5, balls=balls, chosen=as_sets(chosen))

    CPU.launch(kick, 5, pitches)

    assert balls["position"].tolist() == [[(1 + 2 * uid, 4, 3) for uid in range(size)]] * 5
    assert (balls["turn"] == chosen.cumsum(axis=1) * chosen).all()
    with pytest.raises(ValueError, match="read-only"):
        balls["turn"][0] = 1


def with_a_typo(index: int, sums: Array[Sums]) -> None:
    sums[index].x = sums[index].z


def with_an_unknown_name(index: int, sums: Array[Sums]) -> None:
    sums[index].x = nowhere  # noqa: F821


def with_no_annotation(index: int, sums) -> None:
    sums[index].x = 0


def with_an_assertion(index: int, sums: Array[Sums]) -> None:
    assert sums[index].x


def with_a_librarys_sine(index: int, sums: Array[Sums]) -> None:
    sums[index].x = math.sin(sums[index].x)


def with_a_print(index: int, sums: Array[Sums]) -> None:
    print(index)


def with_an_array(index: int, sums: Array[Sums]) -> None:
    sums[index].x = np.zeros(index).sum()


@pytest.mark.parametrize(
    ("rule", "lines_on", "cause"),
    [
        (with_a_typo, 1, "attribute 'z'"),
        (with_an_unknown_name, 1, "'nowhere' is not defined"),
        (with_no_annotation, 0, "'sums' has no annotation"),
        (with_an_assertion, 0, "assert"),
        (with_a_librarys_sine, 1, "'llvm.sin.f32'"),
        (with_a_print, 1, "cannot print"),
        (with_an_array, 1, "zeros"),
    ],
)
def test_a_rule_that_cannot_run_everywhere_is_refused_in_one_line(rule, lines_on, cause):
    with pytest.raises(UserError) as refusal:
        build(rule, this_machine())

    (line,) = str(refusal.value).splitlines()
    assert line.startswith(f"{__file__}:{rule.__code__.co_firstlineno + lines_on}: the rule {rule.__name__} ")
    assert cause in line


@pytest.mark.parametrize("annotation", [Double, Key, Short, Sums, Array[int]])
def test_a_table_refuses_a_field_that_is_not_made_of_words(annotation):
    tank = type("Tank", (Row,), {"__annotations__": {"fuel": annotation}})

    with pytest.raises(UserError, match=r"Tank\.fuel cannot be in a table"):
        Tables(CPU, tank, 1, 3)
