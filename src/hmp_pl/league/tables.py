"""Shares a rank's worlds out among a league's learners."""

import itertools
from dataclasses import dataclass

from hmp_pl.errors import UserError
from hmp_pl.league.settings import MAIN, PoolSettings


@dataclass(frozen=True)
class Tables:
    """Each learner plays the main team in worlds of its own, and the run's own learner may sit opposite it."""

    own: dict[str, slice]  # by learner, in the order of the settings
    mirror: slice  # the last of the run's own learner's worlds, in which it plays itself
    opposite: slice  # those and the main exploiters', in which it learns from the other team too


def share_out(settings: PoolSettings, num_worlds: int) -> Tables:
    """A learner with `every_updates` N gets about 1/N of what the run's own does, and at least one world."""
    learners = settings.learners
    if num_worlds <= len(learners):
        raise UserError(
            f"each of the {len(learners) + 1} learners needs a world in each rank; raise env.num_envs, "
            "which for a run under way takes a new one with init_from=RUN"
        )
    weights, counts = {name: 1 / one.every_updates for name, one in learners.items()}, dict[str, int]()
    for name in sorted(learners, key=lambda name: learners[name].role != "main_exploiter"):
        free = num_worlds - sum(counts.values()) - (len(learners) - len(counts))
        counts[name] = max(1, min(free, round(num_worlds * weights[name] / (1 + sum(weights.values())))))
    counts = {MAIN: num_worlds - sum(counts.values())} | counts
    starts = itertools.accumulate(counts.values(), initial=0)
    own = dict(zip(counts, itertools.starmap(slice, itertools.pairwise(starts)), strict=True))
    mirrored = round(counts[MAIN] * settings.self_prob * bool(settings.capacity))
    mirror = slice(max(counts[MAIN] - mirrored, int(settings.self_prob < 1)), counts[MAIN])  # one is left for the pool
    hunted = sum(counts[name] for name, one in learners.items() if one.role == "main_exploiter")
    return Tables({name: own[name] for name in (MAIN, *learners)}, mirror, slice(mirror.start, mirror.stop + hunted))
