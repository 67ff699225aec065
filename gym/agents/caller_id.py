"""The phone numbers of a conversation, for a protocol that names them."""

import zlib

from gym.agents.base import Call

# No phone has area code 555, so an agent that calls or texts back reaches nobody.
_AGENT_NUMBER = "+15550000000"


def from_number(call: Call) -> str:
    """The scenario's `from_number` variable, else a number of this conversation's own."""
    own_number = f"+1555{2_000_000 + zlib.crc32(call.id.encode()) % 8_000_000}"
    return str(call.scenario.variables.get("from_number") or own_number)


def to_number(call: Call) -> str:
    return str(call.scenario.variables.get("to_number") or _AGENT_NUMBER)
