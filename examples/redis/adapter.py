"""Starts a redis-server of its own on loopback, and drives it for key.dgo."""

import json
import socket
import subprocess
import sys
import time

ERRORS = {"overflow": "overflow", "can not be nested": "nested", "without MULTI": "no_multi"}


def start_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dbfilename", f"none-{port}"]
    server = subprocess.Popen(["redis-server", *options], stdout=subprocess.PIPE, text=True)
    for line in server.stdout:
        print(line, end="", file=sys.stderr)
        if "Ready to accept connections" in line:
            return server, port
    sys.exit("redis-server did not start")


def output(name, *args):
    return {"output": name, "args": args}


class Adapter:
    def __init__(self, port):
        self.stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")

    def call(self, *words):
        self.stream.write(" ".join(map(str, words)).encode() + b"\r\n")
        self.stream.flush()
        return self.reply()

    def line(self):
        line = self.stream.readline()
        if not line:
            raise ConnectionError("the server hung up")
        return line.decode().strip()

    def reply(self):
        """Reads one reply, as outputs of the model. A surprise keeps its own text as its name."""
        line = self.line()
        kind, rest = line[0], line[1:]
        if kind == "*":
            return [output("replies", int(rest))] + [o for _ in range(int(rest)) for o in self.reply()]
        if kind == "$":
            return [output("nil") if rest == "-1" else output("value", int(self.line()))]
        if kind == ":":
            return [output("integer", int(rest))]
        return [output(next((name for text, name in ERRORS.items() if text in rest), rest.lower()))]

    def command(self, name, args):
        if name == "expire":
            return ["PEXPIRE", "key", round(args[0] * self.unit * 1000)]
        return [name] if name in ("multi", "exec", "discard") else [name, "key", *args]

    def answer(self, request):
        if request.get("reset"):
            self.unit, self.due = request.get("time_unit_seconds", 0.01), None
            self.call("DISCARD")
            self.call("DEL", "key")
            return []
        # Waits follow a schedule, so that delays do not add up. It starts anew with the only timer.
        if self.due is None or request.get("input") == "expire":
            self.due = time.monotonic()
        if "wait" in request:
            numerator, _, denominator = str(request["wait"]).partition("/")
            self.due += float(numerator) / float(denominator or 1) * self.unit
            time.sleep(max(0, self.due - time.monotonic()))
            return []
        return self.call(*self.command(request["input"], request.get("args", [])))


def main(kind=Adapter):
    server, port = start_server()
    try:
        adapter = kind(port)
        for line in sys.stdin:
            try:
                answer = {"outputs": adapter.answer(json.loads(line))}
            except ConnectionError as cause:
                answer = {"failed": str(cause)}
            print(json.dumps(answer), flush=True)
    finally:
        server.kill()


if __name__ == "__main__":
    main()
