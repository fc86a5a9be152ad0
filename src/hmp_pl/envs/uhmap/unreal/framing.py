"""A frame is one raw LZ4 block and a terminator. Nothing is escaped, and no length is sent."""

import lz4.block

TERMINATOR = bytes.fromhex("aa55aa484d50aa55")
MAX_BYTES = 16 * 2**20  # a frame, and the text in it, must each stay below this


class WireError(Exception):
    """The peer broke the protocol, or is gone. The message says how."""


class OversizedFrame(WireError):
    """The rest of it may still be on its way."""


def encode_frame(text: bytes) -> bytes:
    block: bytes = lz4.block.compress(text, store_size=False)
    if TERMINATOR in block:  # the original client would split there
        block = literal_block(text)
    if max(len(text), len(block) + len(TERMINATOR)) >= MAX_BYTES:
        raise WireError(f"a message of {len(text):,} bytes does not fit in a frame")
    return block + TERMINATOR


def literal_block(text: bytes) -> bytes:
    """An LZ4 block that compresses nothing. That of an ASCII text cannot hold the terminator."""
    if len(text) < 15:
        return bytes([len(text) << 4]) + text
    full_bytes, rest = divmod(len(text) - 15, 255)
    return b"\xf0" + b"\xff" * full_bytes + bytes([rest]) + text


class FrameReader:
    """Gathers one frame at a time, from reads that may end anywhere. Only one message is ever in flight."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    @property
    def looks_corrupt(self) -> bool:
        """The bytes so far end like a frame but hold no block. Only more bytes can show that this was chance."""
        return self._buffer.endswith(TERMINATOR)

    def clear(self) -> None:
        self._buffer.clear()

    def feed(self, chunk: bytes) -> bytes | None:
        """The frame's text, once `chunk` completes it."""
        self._buffer += chunk
        if len(self._buffer) >= MAX_BYTES:
            del self._buffer[: -len(TERMINATOR)]  # a reader that carries on can still find the frame's end
            raise OversizedFrame(f"a frame is larger than {MAX_BYTES // 2**20} MiB")
        if not self._buffer.endswith(TERMINATOR):
            return None
        try:
            text: bytes = lz4.block.decompress(self._buffer[: -len(TERMINATOR)], uncompressed_size=MAX_BYTES - 1)
        except lz4.block.LZ4BlockError:
            return None
        self.clear()
        return text
