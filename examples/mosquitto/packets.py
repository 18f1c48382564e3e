"""MQTT 3.1.1 packets, as the messages of broker.dgo."""

from typing import Any

Output = tuple[str, list[Any]]

CONNECT, PUBLISH, UNSUBSCRIBE = 1, 3, 10
WITH_ID = {"puback": 0x40, "pubrec": 0x50, "pubrel": 0x62, "pubcomp": 0x70}


def packet(first: int, body: bytes = b"") -> bytes:
    header, length = [first], len(body)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    return bytes([*header, length]) + body


def take(buffer: bytearray) -> tuple[int, bytes] | None:
    """Removes the first packet if it is whole, and gives its first byte and its body."""
    length = 0
    for at, byte in enumerate(buffer[1:5]):
        length |= (byte & 127) << 7 * at
        if byte < 128:
            if len(buffer) < at + 2 + length:
                return None
            first, body = buffer[0], bytes(buffer[at + 2 : at + 2 + length])
            del buffer[: at + 2 + length]
            return first, body
    return None


def text(value: str) -> bytes:
    return len(value.encode()).to_bytes(2, "big") + value.encode()


def encode(name: str, args: list[Any]) -> bytes:
    """The packet for an input. The first argument is the client."""
    match name, args:
        case "connect", [client, clean, keep_alive, will]:
            flags = clean << 1 | (4 | will["qos"] << 3 | will["retain"] << 5 if will else 0)
            head = text("MQTT") + bytes([4, flags]) + keep_alive.to_bytes(2, "big")
            testament = text(will["topic"]) + text(will["payload"]) if will else b""
            return packet(0x10, head + text(f"client{client}") + testament)
        case "publish", [_, message, number]:
            head = text(message["topic"]) + (number.to_bytes(2, "big") if message["qos"] else b"")
            first = 0x30 | message["qos"] << 1 | message["retain"]
            return packet(first, head + message["payload"].encode())
        case "subscribe", [_, topic, qos]:
            return packet(0x82, b"\xff\xff" + text(topic) + bytes([qos]))
        case "unsubscribe", [_, topic]:
            return packet(0xA2, b"\xff\xff" + text(topic))
        case "pingreq" | "disconnect", _:
            return packet(0xC0 if name == "pingreq" else 0xE0)
    return packet(WITH_ID[name], args[1].to_bytes(2, "big"))


def decode(first: int, body: bytes) -> Output:
    """The output for a packet, without its client. One that the model lacks keeps its bytes."""
    names = {value: name for name, value in WITH_ID.items()}
    if first >> 4 == PUBLISH:
        qos, end = first >> 1 & 3, 2 + int.from_bytes(body[:2], "big")
        start = end + 2 if qos else end
        topic, payload = (part.decode(errors="replace") for part in (body[2:end], body[start:]))
        message = {"topic": topic, "payload": payload, "qos": qos, "retain": bool(first & 1)}
        return "publish", [message, int.from_bytes(body[end:start], "big"), bool(first & 8)]
    match first, list(body):
        case 0x20, [0 | 1 as present, 0]:
            return "connack", [bool(present)]
        case 0x90, [255, 255, granted]:
            return "suback", [granted]
        case 0xB0, [255, 255]:
            return "unsuback", []
        case 0xD0, []:
            return "pingresp", []
        case _, [high, low] if first in names:
            return names[first], [high << 8 | low]
    return "packet", [packet(first, body).hex()]
