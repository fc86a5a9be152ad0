"""The `env.unreal` section of the config."""

import re
from typing import Annotated

from pydantic import Field, field_validator

from hmp_pl.schema.settings import Count, CountOrZero, Positive, Settings

# The server checks every tick's length for equality in float32, and dies above 100. These values pass both tests.
TIME_DILATIONS = tuple(sorted(base * 2.0**power for base in (1, 1.25) for power in range(-3, 7)))

Seconds = Annotated[Positive, Field(le=86_400)]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_./-]+$", max_length=200)]  # it becomes part of a command line


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"([A-Za-z0-9_-]{1,63}(?:\.[A-Za-z0-9_-]{1,63})*):([0-9]{1,5})", address)
    if not match or not 0 < int(match[2]) < 2**16:
        raise ValueError(f"'{address}' should be host:port, such as 127.0.0.1:21051")
    return match[1], int(match[2])


class UnrealSettings(Settings):
    executable: str | None = None
    address: str | tuple[str, ...] | None = None
    render: bool = False
    time_dilation: Positive = 64.0
    level: Word = "UhmapLargeScale"
    version: Word = "3.5"
    start_timeout: Seconds = 150.0
    reply_timeout: Seconds = 60.0
    max_failures: CountOrZero = 3
    restart_after_resets: Count | None = 2048
    restart_above_mib: Count | None = 4096

    @field_validator("address", mode="before")
    @classmethod
    def _hosts_and_ports(cls, value: object) -> object:
        addresses = value if isinstance(value, list | tuple) else [] if value is None else [value]
        for address in addresses:
            split_address(str(address))
        if len(set(addresses)) < len(addresses):
            raise ValueError("an address is listed twice; a server takes only one connection")
        return value

    @field_validator("time_dilation")
    @classmethod
    def _server_survives(cls, dilation: float) -> float:
        if dilation not in TIME_DILATIONS:
            choices = ", ".join(f"{choice:g}" for choice in TIME_DILATIONS)
            raise ValueError(f"a server cannot run at {dilation:g}; choose from {choices}")
        return dilation

    @property
    def addresses(self) -> tuple[str, ...]:
        """Empty when servers are to be launched."""
        return (self.address,) if isinstance(self.address, str) else self.address or ()
