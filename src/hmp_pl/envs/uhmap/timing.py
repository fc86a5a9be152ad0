"""How seconds become ticks, on either engine."""

TICK_SECONDS = 5 / 128
MAX_STEP_SECONDS = 60.0


def ticks_per_step(step_seconds: float) -> int:
    """The server rounds down, so the usual 0.5 s is 12 ticks, or 0.46875 s."""
    return int(step_seconds / TICK_SECONDS)
