"""The bytes and the signature of a Layercode webhook."""

import hmac
import math
import re
from decimal import Decimal
from typing import Any

from gym.common.text import as_json, well_formed


def signature(secret: str, body: bytes, now: int) -> str:
    return f"t={now},v1={hmac.new(secret.encode(), b'%d.%s' % (now, body), 'sha256').hexdigest()}"


def serialise(data: Any) -> bytes:
    """JSON exactly as JavaScript writes it: some backends verify `JSON.stringify` of the body, not the body."""
    return well_formed(_json(data)).encode()


def _json(data: Any) -> str:
    if isinstance(data, dict):
        keys = sorted(data, key=lambda key: _array_index(str(key)))
        return f"{{{','.join(f'{as_json(str(key))}:{_json(data[key])}' for key in keys)}}}"
    if isinstance(data, list):
        return f"[{','.join(map(_json, data))}]"
    return _number(data) if isinstance(data, float) else as_json(data)


def _array_index(key: str) -> float:
    """JavaScript moves keys that could index an array to the front."""
    return int(key) if re.fullmatch("0|[1-9][0-9]{0,9}", key) and int(key) < 2**32 - 1 else math.inf


def _number(value: float) -> str:
    if not value or not math.isfinite(value):
        return "null" if value else "0"
    return format(Decimal(repr(value)).normalize(), "f" if 1e-6 <= abs(value) < 1e21 else "e")
