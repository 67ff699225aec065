"""The bytes and the signature of a Layercode webhook."""

import hmac
import math
import re
from decimal import Decimal
from typing import Any

from gym.common.text import as_json, well_formed


def signature(secret: str, body: bytes, now: int) -> str:
    signed = b"%d.%s" % (now, body)
    digest = hmac.new(secret.encode(), signed, "sha256").hexdigest()
    return f"t={now},v1={digest}"


def serialise(data: Any) -> bytes:
    """JSON exactly as JavaScript writes it: some backends verify `JSON.stringify` of the body, not the body."""
    return well_formed(_json(data)).encode()


def _json(data: Any) -> str:
    if isinstance(data, dict):
        keys = sorted(data, key=lambda key: _array_index(str(key)))
        members = [f"{as_json(str(key))}:{_json(data[key])}" for key in keys]
        return "{" + ",".join(members) + "}"
    if isinstance(data, list):
        return "[" + ",".join(map(_json, data)) + "]"
    return _number(data) if isinstance(data, float) else as_json(data)


def _array_index(key: str) -> float:
    """The order of a key: JavaScript moves those that could index an array to the front."""
    if re.fullmatch("0|[1-9][0-9]{0,9}", key) and int(key) < 2**32 - 1:
        return int(key)
    return math.inf


def _number(value: float) -> str:
    if value == 0:
        return "0"
    if not math.isfinite(value):
        return "null"
    notation = "f" if 1e-6 <= abs(value) < 1e21 else "e"
    return format(Decimal(repr(value)).normalize(), notation)
