"""An adapter for broker.dgo. Each reset starts a mosquitto of its own on loopback."""

import argparse
import contextlib
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, TextIO

import packets

Json = dict[str, Any]
SETTINGS = """listener {port} 127.0.0.1
allow_anonymous true
set_tcp_nodelay true
connection_messages false
"""


def start_mosquitto() -> tuple[subprocess.Popen[str], int]:
    program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin") or "mosquitto"
    for _ in range(10):  # Another program may take the port first.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with tempfile.NamedTemporaryFile("w", suffix=".conf") as settings:
            print(SETTINGS.format(port=port), file=settings, flush=True)
            server = subprocess.Popen(
                [program, "-c", settings.name], stderr=subprocess.PIPE, text=True
            )
            if any(line.endswith("running\n") for line in server.stderr or []):
                return server, port
    sys.exit("mosquitto does not start")


class Session:
    """A broker, the connections of its clients, and what they have received."""

    def __init__(self, route: Callable[[int], int], log: TextIO | None) -> None:
        self.server, port = start_mosquitto()
        self.port, self.log = route(port), log
        self.clients: dict[socket.socket, tuple[int, bytearray]] = {}
        self.outputs: list[Json] = []
        self.observer = self.dial()
        self.observer.sendall(packets.encode("connect", [2, True, 0, None]))
        self.observer.recv(4)

    def dial(self) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=5)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def record(self, event: Json) -> None:
        if self.log:
            print(json.dumps({"time": round(time.time(), 3), **event}), file=self.log, flush=True)

    def receive(self, until: float = 0, began: float | None = None) -> None:
        """Collects what comes until then. Within a wait, each output says when it came."""
        while ready := select.select(list(self.clients), [], [], max(0, until - time.monotonic()))[
            0
        ]:
            connection, data = ready[0], b""
            client, buffer = self.clients[connection]
            with contextlib.suppress(ConnectionError):
                data = connection.recv(65536)
            buffer += data
            received = []
            while whole := packets.take(buffer):
                received.append(packets.decode(*whole))
            if not data:
                self.hang_up(connection)
                received.append(("closed", []))
            for name, args in received:
                output = {"output": name, "args": [client, *args]}
                self.record(output)
                self.outputs.append(
                    output if began is None else {**output, "at": max(0, time.monotonic() - began)}
                )

    def hang_up(self, connection: socket.socket) -> None:
        del self.clients[connection]
        connection.close()

    def send(self, name: str, args: list[Any]) -> None:
        self.receive()
        if name == "connect":
            self.clients[self.dial()] = (args[0], bytearray())
        for connection in [it for it, (client, _) in self.clients.items() if client == args[0]]:
            self.record({"input": name, "args": args})
            with contextlib.suppress(ConnectionError):
                connection.sendall(b"" if name == "drop" else packets.encode(name, args))
            if name in ("drop", "disconnect"):
                self.hang_up(connection)
        # The broker serves its connections in turn. Once it has answered a third client a few
        # times, it has also sent all that the input causes.
        for _ in range(4):
            self.observer.sendall(packets.encode("pingreq", []))
            if not self.observer.recv(2):
                raise ConnectionError("the broker hung up on every client")
        self.receive()

    def close(self) -> None:
        self.receive()
        self.record({"reset": True})
        self.server.kill()
        self.server.communicate()
        for connection in [*self.clients, self.observer]:
            connection.close()


def serve(route: Callable[[int], int] = lambda port: port, log: TextIO | None = None) -> None:
    """Answers requests. `route` gives the port at which the clients reach a broker's port."""
    session, due, unit = None, 0.0, None
    for request in map(json.loads, sys.stdin):
        try:
            if request.get("reset") or not session:
                if session:
                    session.close()
                session, due = Session(route, log), time.monotonic()
                unit = request.get("time_unit_seconds")
            if "wait" in request and unit != 1:
                sys.exit("the model counts in seconds, so run it with --time-unit 1s")
            if "wait" in request:
                began, due = due, due + request["wait"]
                session.receive(due, began)
            elif "input" in request:
                session.send(request["input"], request["args"])
            answer: Json = {"outputs": session.outputs}
            session.outputs = []
        except (ConnectionError, TimeoutError) as cause:
            answer = {"failed": str(cause)}
        print(json.dumps(answer), flush=True)
    if session:
        session.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--record", type=argparse.FileType("w"), help="write a log for `distinguo monitor`"
    )
    serve(log=parser.parse_args().record)
