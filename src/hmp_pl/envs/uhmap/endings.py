"""Why an episode ends, and what a server calls that."""

from enum import IntEnum


class EndReason(IntEnum):
    RUNNING = 0
    TIME_UP = 1
    TEAM_DEAD = 2
    LOST = 3  # the server failed; the world still shows its last good state, and there are no events
    PREY_CAUGHT = 4
    LANDMARK_DESTROYED = 5
    FEW_SHIPS = 6
    LANDMARK_HACKED = 7
    VIP_FALLEN = 8
    RULE = 9  # one that a plugin has added, so no server reports it


# As the server spells them.
END_WORDS = {
    EndReason.TIME_UP: "TimeMaxCntReached",
    EndReason.PREY_CAUGHT: "AllPreyCaught",
    EndReason.LANDMARK_DESTROYED: "LandmarkDestroy",
    EndReason.FEW_SHIPS: "ShipNumLessThanTheshold",
    EndReason.LANDMARK_HACKED: "LandmarkHacked",
    EndReason.VIP_FALLEN: "VipDroneFallen",
    EndReason.RULE: "EndedByRule",
}


def wipe_out_word(team: int) -> str:
    return f"Team_{team}_AllDead"


def end_word(reason: int, wiped_out: int) -> str:
    """The team counts only if that is the reason."""
    return wipe_out_word(wiped_out) if reason == EndReason.TEAM_DEAD else END_WORDS[EndReason(reason)]
