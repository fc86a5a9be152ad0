"""Messages over one TCP connection, with a deadline on every wait. Both ends use it."""

import socket
import time

from hmp_pl.envs.uhmap.unreal.framing import FrameReader, WireError, encode_frame

_READ_BYTES = 2**18
_PATIENCE = 1.0  # seconds for bytes that must already be on their way


class PeerGone(WireError):
    """The connection is closed, broken or silent."""


class Connection:
    def __init__(self, link: socket.socket, timeout: float) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._link, self._timeout = link, timeout
        self._frames = FrameReader()
        self._sent_at = time.monotonic()

    def send(self, text: bytes) -> None:
        try:
            self._link.settimeout(self._timeout)
            self._link.sendall(encode_frame(text))
        except OSError as error:
            raise PeerGone(f"sending failed: {error.strerror or error}") from None
        self._sent_at = time.monotonic()

    def receive(self) -> bytes:
        """The next message, which is due `timeout` after our last."""
        # We may come late, after waiting for another server or being suspended. That is not this peer's fault.
        deadline = max(self._sent_at + self._timeout, time.monotonic() + min(self._timeout, _PATIENCE))
        while (left := deadline - time.monotonic()) > 0:
            doubtful = self._frames.looks_corrupt
            try:
                self._link.settimeout(min(left, _PATIENCE) if doubtful else left)
                chunk = self._link.recv(_READ_BYTES)
            except TimeoutError:
                break
            except OSError as error:
                raise PeerGone(f"the connection broke: {error.strerror or error}") from None
            if not chunk:
                raise PeerGone("the connection was closed")
            if (text := self._frames.feed(chunk)) is not None:
                return text
        if self._frames.looks_corrupt:
            self._frames.clear()
            raise WireError("a frame is not one LZ4 block of less than 16 MiB")
        raise PeerGone(f"no complete message came within {self._timeout:g} s")

    def close(self) -> None:
        self._link.close()
