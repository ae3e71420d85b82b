"""Serves the page's files, and App's methods as POST /api/NAME. Any web framework would do."""

import json
import mimetypes
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from levee import LeveeError

from .app import App

WEB = Path(__file__).resolve().parent / "web"
LIBRARY = WEB.parents[2] / "clients/typescript/dist"
MAX_BODY_BYTES = 256 * 1024
STATUSES = {
    "invalid_argument": 400,
    "unauthenticated": 401,
    "permission_denied": 403,
    "not_found": 404,
    "failed_precondition": 409,
    "resource_exhausted": 429,
}


class Server(ThreadingHTTPServer):
    app: App
    request_queue_size = 64

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.origins = [f"http://{host}:{self.server_port}" for host in ("127.0.0.1", "localhost")]
        self.files = {"/": WEB / "index.html"}
        self.files |= {f"/{file.name}": file for file in WEB.iterdir()}
        self.files |= {f"/levee-client/{file.name}": file for file in LIBRARY.glob("*.js")}


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        if file := self.server.files.get(self.path.partition("?")[0]):
            self.answer(200, file.read_bytes(), mimetypes.guess_type(file)[0] or "text/plain")
        else:
            self.refuse(404, "There is no such file.")

    def do_POST(self) -> None:
        app = self.server.app
        routes: dict[str, Callable[..., object]]
        routes = {"/api/sign-in": app.sign_in, "/api/send": app.send, "/api/pin": app.pin}
        if self.path not in routes:
            return self.refuse(404, "There is no such route.")
        if self.headers["Origin"] not in [None, *self.server.origins]:
            return self.refuse(403, "Only the chat's own page may call this.")

        try:
            reply = routes[self.path](**json.loads(self.read_body()))
        except LeveeError as error:
            self.refuse(STATUSES.get(error.code, 503), error.message)
        except (TypeError, ValueError) as error:
            self.refuse(400, f"The request is malformed: {error}")
        else:
            self.answer(200, json.dumps(reply).encode())

    def read_body(self) -> bytes:
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= MAX_BODY_BYTES:
            raise ValueError(f"its body may have up to {MAX_BODY_BYTES} bytes")
        return self.rfile.read(length)

    def refuse(self, status: int, message: str) -> None:
        self.answer(status, json.dumps({"error": message}).encode())

    def answer(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only errors are logged."""
