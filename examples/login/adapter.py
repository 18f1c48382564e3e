"""Translates between Distinguo's steps and the login server, on a virtual clock."""

import json
import sys

from server import Server

now = 0.0
for line in sys.stdin:
    request, reply = json.loads(line), ""
    if "reset" in request:
        server = Server(lambda: now)  # noqa: B023 (it is meant to read the latest time)
    elif "wait" in request:
        now += request["wait"]
    else:
        words = [request["input"].upper(), *map(str, request.get("args", []))]
        reply = server.handle(" ".join(words))
    name, *args = reply.lower().split(" ")
    outputs = [{"output": name, "args": [int(arg) for arg in args]}] if reply else []
    print(json.dumps({"outputs": outputs}), flush=True)
