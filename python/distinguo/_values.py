"""JSON in which numbers are exact: a whole one is an int, and any other a Fraction."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

_QUOTIENT = re.compile(r"(-?[1-9][0-9]*)/([1-9][0-9]*)")
# Only these members hold values of a model, among which "1/3" is a number.
_VALUED = {"args", "at", "from", "params", "period", "value", "wait", "waiting_time"}


def _number(text: str) -> int | Fraction:
    # Decimal has no limit on digits, as int has.
    value = Fraction(Decimal(text))
    return value.numerator if value.denominator == 1 else value


def _places(value: Fraction) -> int | None:
    """A count of decimal places that is enough, if any is."""
    places = value.denominator.bit_length()
    return places if pow(10, places, value.denominator) == 0 else None


def _with_quotients(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_quotients(it) for it in value]
    if isinstance(value, dict):
        return {key: _with_quotients(it) for key, it in value.items()}
    if isinstance(value, str) and (found := _QUOTIENT.fullmatch(value)):
        quotient = Fraction(_number(found[1]), _number(found[2]))
        return value if _places(quotient) else quotient
    return value


def loads(text: str) -> Any:
    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: _with_quotients(it) if key in _VALUED else it for key, it in pairs}

    return json.loads(text, parse_int=_number, parse_float=_number, object_pairs_hook=members)


def dumps(value: object) -> str:
    """A float counts as it is printed, an enum as its name, and a dataclass as a struct."""
    if isinstance(value, Enum):
        return json.dumps(value.name)
    if value is None or isinstance(value, bool | str):
        return json.dumps(value)
    if isinstance(value, int):
        return str(Decimal(value))
    if isinstance(value, float | Decimal) and math.isfinite(value):
        return dumps(Fraction(str(value)))
    if isinstance(value, Fraction):
        if value.denominator == 1:
            return dumps(value.numerator)
        if places := _places(value):
            sign, digits, _ = Decimal(int(value * 10**places)).as_tuple()
            return format(Decimal((sign, digits, -places)), "f").rstrip("0")
        return f'"{dumps(value.numerator)}/{dumps(value.denominator)}"'
    if is_dataclass(value):
        return dumps({it.name: getattr(value, it.name) for it in fields(value)})
    if isinstance(value, Mapping):
        if value and all(type(key) is str for key in value):
            return "{" + ",".join(f"{dumps(key)}:{dumps(it)}" for key, it in value.items()) + "}"
        return dumps(list(value.items()))
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    raise TypeError(f"{value!r} is no value of a model")


def as_flag(value: object) -> str:
    """As it would be typed on the command line."""
    return value if type(value) is str else dumps(value).strip('"')
