"""Serves the live view: one page and its episodes, and no file from disk."""

import ipaddress
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson

from hmp_pl.errors import RunFailure, UserError
from hmp_pl.replay.catalogue import DEFAULT_VIEWER, viewer_of
from hmp_pl.replay.common.viewer import AnyReplay, Viewer
from hmp_pl.replay.page import live_page, pack

_EPISODE_PATH = re.compile(r"/episodes/([0-9]{1,9})")
_HOST_HEADER = re.compile(r"\[?([^\[\]]+?)\]?(:[0-9]+)?")


class LiveServer(ThreadingHTTPServer):
    """`play` records the episode with a given number, or raises a `UserError` that says what it is waiting for.

    `is_live` tells whether a job is still training what it plays.
    """

    def __init__(
        self,
        host: str,
        port: int,
        play: Callable[[int], AnyReplay],
        is_live: Callable[[], bool],
        viewer: Viewer = DEFAULT_VIEWER,
    ) -> None:
        try:
            super().__init__((host, port), _Handler)
        except (OSError, OverflowError, TypeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise UserError(f"cannot listen on {host}:{port} ({reason}); choose another --port or --host") from None
        self.url = f"http://{host}:{self.server_port}/"
        self.viewer = viewer  # that the latest episode needed; a page with another loads itself again
        self.is_live = is_live
        self._host, self._play = host, play
        self._one_at_a_time = threading.Lock()  # however many tabs are open, take at most one core from the job

    def answers_to(self, host_header: str) -> bool:
        """Any other name may be a web page's own, pointed at this machine in order to read the run."""
        match = _HOST_HEADER.fullmatch(host_header.lower())
        name = match[1] if match else ""
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return name in ("localhost", self._host.lower())

    def episode(self, number: int) -> dict[str, str]:
        with self._one_at_a_time:
            try:
                replay = self._play(number)
            except (UserError, RunFailure, OSError) as error:
                return {"waiting": str(error).encode(errors="replace").decode()}
            self.viewer = viewer_of(replay)
            return {"packed": pack(replay), "viewer": self.viewer.name}


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 30

    def do_GET(self) -> None:
        if not self.server.answers_to(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost or by its IP address")
        elif self.path.partition("?")[0] == "/":
            self._send(live_page(self.server.viewer).encode(), "text/html; charset=utf-8")
        elif self.path == "/status":
            self._send(orjson.dumps({"live": self.server.is_live()}), "application/json")
        elif wanted := _EPISODE_PATH.fullmatch(self.path):
            self._send(orjson.dumps(self.server.episode(int(wanted[1]))), "application/json")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def _send(self, body: bytes, content_type: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A line for every poll would bury the address."""
