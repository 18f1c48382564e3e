"""The adapter, with a proxy in front of mosquitto that plants one fault."""

import argparse
import contextlib
import select
import socket
import threading
from collections.abc import Callable

import adapter
import packets

# Changes a packet, given as its first byte and its body, and told whether it goes to the broker.
Fault = Callable[[int, bytes, bool], tuple[int, bytes]]


def loses_retain_flag(first: int, body: bytes, to_broker: bool) -> tuple[int, bytes]:
    return (first & ~1 if first >> 4 == packets.PUBLISH and not to_broker else first), body


def loses_dup_flag(first: int, body: bytes, to_broker: bool) -> tuple[int, bytes]:
    return (first & ~8 if first >> 4 == packets.PUBLISH and not to_broker else first), body


def loses_wills(first: int, body: bytes, _: bool) -> tuple[int, bytes]:
    if first >> 4 == packets.CONNECT:
        after_id = 12 + int.from_bytes(body[10:12], "big")
        body = body[:7] + bytes([body[7] & 2]) + body[8:after_id]
    return first, body


def loses_sessions(first: int, body: bytes, _: bool) -> tuple[int, bytes]:
    return first, (
        body[:7] + bytes([body[7] | 2]) + body[8:] if first >> 4 == packets.CONNECT else body
    )


def keeps_subscriptions(first: int, body: bytes, _: bool) -> tuple[int, bytes]:
    return first, (body[:2] + packets.text("other") if first >> 4 == packets.UNSUBSCRIBE else body)


FAULTS = {
    it.__name__: it
    for it in (loses_retain_flag, loses_dup_flag, loses_wills, loses_sessions, keeps_subscriptions)
}


def relay(listener: socket.socket, port: int, fault: Fault) -> None:
    """One thread serves all connections in turn, as the broker does. It ends with the last one."""
    peers: dict[socket.socket, tuple[socket.socket, bytearray, bool]] = {}
    is_new = True
    while peers or is_new:
        for ready in select.select([listener, *peers], [], [])[0]:
            if ready is listener:
                client, broker = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for own, other in (client, broker), (broker, client):
                    own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    peers[own] = (other, bytearray(), own is client)
                is_new = False
            elif ready in peers:
                other, buffer, to_broker = peers[ready]
                with contextlib.suppress(ConnectionError):
                    if data := ready.recv(65536):
                        buffer += data
                        while whole := packets.take(buffer):
                            other.sendall(packets.packet(*fault(*whole, to_broker)))
                        continue
                for end in ready, other:
                    del peers[end]
                    end.close()
    listener.close()


def start_proxy(port: int, fault: Fault) -> int:
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=relay, args=(listener, port, fault), daemon=True).start()
    return int(listener.getsockname()[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=FAULTS)
    planted = FAULTS[parser.parse_args().fault]
    adapter.serve(lambda port: start_proxy(port, planted))
