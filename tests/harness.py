"""Runs the real binary, and talks to it as any client would."""

import http.client
import json
import os
import pty
import re
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

ROOT = Path(__file__).resolve().parent.parent
PRESET = os.environ.get("LEVEE_PRESET", "release")
BUILD = ROOT / "build" / PRESET
BINARY = os.environ.get("LEVEE_TEST_BINARY", str(BUILD / "levee"))
IS_SANITIZED = PRESET in ("address", "thread")
ANY_PORTS = ["--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0"]
SERVING = re.compile(r"serving HTTP on (\S+) and gRPC on (\S+)")
TIMEOUT_SECONDS = 60


def environment(**variables):
    """The tests' environment, less any Levee settings of whoever runs them."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("LEVEE_")}
    return inherited | variables


def levee(*arguments, stdin=b"", check=True, env=None):
    """Runs a command to its end. Its output is text."""
    done = subprocess.run(
        [BINARY, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        env=environment(**(env or {})),
    )
    done.stdout = done.stdout.decode()
    done.stderr = done.stderr.decode()
    assert not check or done.returncode == 0, done.stderr
    return done


def answering(answer, server, *arguments):
    """Runs a command on a terminal, at which `answer` is typed."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, f"{answer}\n".encode())
        return subprocess.run(
            [BINARY, *map(str, arguments), "--server", server.grpc_address],
            stdin=terminal,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            env=environment(),
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def channel_path(channel, rest="messages"):
    return f"/v1/channels/{quote(channel, safe='')}/{rest}"


class Http:
    """One keep-alive connection. `tls` is an SSLContext, and `headers` go with every request."""

    def __init__(self, address, headers=None, tls=None):
        self.headers = headers or {}
        if tls:
            self.connection = http.client.HTTPSConnection(
                address, timeout=TIMEOUT_SECONDS, context=tls
            )
        else:
            self.connection = http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)

    def fetch(self, method, path, body=None):
        """Gives the response, with all of its body as `text`."""
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        response.text = response.read().decode()
        return response

    def request(self, method, path, body=None, **query):
        """Gives the status and the JSON. A body that isn't bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        response = self.fetch(method, path + ("?" + urlencode(query) if query else ""), body)
        return response.status, json.loads(response.text)

    def call(self, method, path, body=None, **query):
        """For a request that must succeed."""
        status, reply = self.request(method, path, body, **query)
        assert status == 200, reply
        return reply

    def send(self, channel, content, **fields):
        body = {"author_id": "u1", "content": content, **fields}
        return self.call("POST", channel_path(channel), body)

    def page(self, channel, **query):
        return self.call("GET", channel_path(channel), **query)

    def history(self, channel):
        """The whole channel, oldest first, by following the cursors back from the newest."""
        pages = [self.page(channel, limit=100)]
        while "older" in pages[-1]:
            pages.append(self.page(channel, limit=100, before=pages[-1]["older"]))
        return [message for page in pages for message in page["messages"]][::-1]

    def metric(self, name):
        """A sample's value, by its name with any labels; 0 if it isn't there."""
        text = self.fetch("GET", "/metrics").text
        found = re.search(rf"^{re.escape(name)} (\S+)$", text, re.MULTILINE)
        return float(found[1]) if found else 0


class Server:
    """`levee serve` with the given arguments, from construction until it is stopped or killed."""

    def __init__(self, *arguments, env=None, binary=BINARY):
        self.command = [binary, "serve", *map(str, arguments)]
        self.environment = environment(**(env or {}))
        self.held_ports = []
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command, stderr=subprocess.PIPE, text=True, env=self.environment
        )
        self.log = []
        for line in self.process.stderr:
            self.log.append(line)
            if serving := SERVING.search(line):
                self.http_address, self.grpc_address = serving.groups()
                threading.Thread(target=self.log.extend, args=[self.process.stderr]).start()
                return
        raise AssertionError("the server didn't start:\n" + "".join(self.log))

    def http(self, **options):
        return Http(self.http_address, **options)

    def cli(self, command, *arguments, **options):
        return levee(command, "--server", self.grpc_address, *arguments, **options)

    def cli_json(self, command, *arguments):
        """What the command prints with --json."""
        return json.loads(self.cli(command, *arguments, "--json").stdout)

    def exchange(self, request):
        """Sends raw bytes to the HTTP port, and gives all that comes back before it closes."""
        host, port = self.http_address.split(":")
        with socket.create_connection((host, port), timeout=60) as connection:
            connection.sendall(request)
            return connection.makefile("rb").read().decode()

    def stop(self):
        """Sends SIGTERM, and expects a clean exit."""
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(TIMEOUT_SECONDS) == 0, "".join(self.log)
        self.hold_ports()

    def reload(self):
        """Sends SIGHUP, and gives the line in which the server says how that went."""
        start = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        return wait_until(lambda: [line for line in self.log[start:] if "reload" in line])[0]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.hold_ports()

    def hold_ports(self):
        """Clients and peers may still call them, and must not reach another test's server.

        A port that is bound without listening goes only to a server that asks for it by number.
        """
        for address in [self.http_address, self.grpc_address]:
            holder = socket.socket()
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.held_ports.append(holder)
            with suppress(OSError):
                holder.bind(("127.0.0.1", int(address.rpartition(":")[2])))

    def restart(self):
        self.stop()
        self.start()
