"""Rules for reading a survey: where the units stood when the server last rebuilt its distance matrix."""

from hmp_pl.compiler.language import Long, Vector, bits_of
from hmp_pl.envs.uhmap.channel import Report

UNRANKED = 2**63 - 2**32  # after every rank. LLVM would not vectorise a minimum with the very largest number


def surveyed_place(report: Report, uid: int) -> Vector:
    return Vector(report.surveyed[0][uid], report.surveyed[1][uid], report.surveyed[2][uid])


def rank(distance: float, uid: int) -> Long:
    """One number that sorts units by their distance, and those that tie by their UIDs."""
    return bits_of(distance) << 32 | uid


def ranked_uid(ranked: Long) -> int:
    return ranked & 0xFFFF
