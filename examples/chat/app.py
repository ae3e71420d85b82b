"""A chat back end: POST /WORKSPACE/CHANNEL says something, and GET reads the newest messages."""

import argparse
import json
import os
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, unquote


class LeveeError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Chat:
    def __init__(self, levee_address: str, token: str | None) -> None:
        self.levee_address = levee_address
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def call(self, method: str, path: str, body: object = None) -> Any:
        connection = HTTPConnection(self.levee_address, timeout=30)
        try:
            text = None if body is None else json.dumps(body)
            connection.request(method, path, text, self.headers)
            response = connection.getresponse()
            reply = json.load(response)
        finally:
            connection.close()

        if response.status != 200:
            raise LeveeError(response.status, reply["error"]["message"])
        return reply

    def read(self, workspace: str, channel: str) -> Any:
        return self.call("GET", messages_path(workspace, channel))

    def say(self, workspace: str, channel: str, said: dict[str, Any]) -> Any:
        others = [member for member in said["members"] if member != said["author"]]
        body = {
            "author_id": said["author"],
            "content": said["text"],
            "nonce": said["nonce"],
            "jobs": [notification(member, said) for member in others],
        }
        return self.call("POST", messages_path(workspace, channel), body)


def messages_path(workspace: str, channel: str) -> str:
    return f"/v1/channels/{quote(f'{workspace}/{channel}', safe='')}/messages"


def notification(member: str, said: dict[str, Any]) -> dict[str, object]:
    return {
        "function": "notify",
        "key": member,
        "payload": {"from": said["author"], "text": said["text"][:140]},
    }


class Handler(BaseHTTPRequestHandler):
    chat: Chat

    def do_GET(self) -> None:
        try:
            workspace, channel = map(unquote, self.path[1:].split("/"))
            if self.command == "GET":
                self.answer(200, self.chat.read(workspace, channel))
            else:
                said = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.answer(200, self.chat.say(workspace, channel, said))
        except LeveeError as error:
            self.answer(error.status, {"error": str(error)})
        except OSError as error:
            self.answer(503, {"error": f"Levee is out of reach: {error}"})
        except (KeyError, TypeError, ValueError):
            usage = "POST /WORKSPACE/CHANNEL takes author, text, nonce and members"
            self.answer(400, {"error": usage})

    do_POST = do_GET

    def answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() + b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--levee", default="127.0.0.1:7480", help="Levee's HTTP address")
    parser.add_argument("--port", type=int, default=8000)
    arguments = parser.parse_args()

    Handler.chat = Chat(arguments.levee, os.environ.get("LEVEE_TOKEN"))
    server = ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler)
    print(f"chatting on 127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
