"""The one agent behind every protocol's tests. It has no I/O, so that programs in other environments can import it."""

import json
from dataclasses import dataclass

ORDER = "Do "
"""A line that starts so holds the fields of the reply as JSON. It lets a test make the desk any faulty agent."""
GREETING = "Welcome to the desk."
STORY = "Once upon a time there was a parcel that went to every town but its own."


@dataclass
class Reply:
    text: str = ""
    tool: dict | None = None
    """A call to report before the text: its `name`, `args` and `result`."""
    then: str = "finish"
    """After the text: `finish` the turn, `hang_up`, `drop` the connection, or `stall` with the turn unfinished.

    A protocol's conformance file may list more in `FAULTS`: `error`, `cut` and `acknowledge`.
    """
    pause: float = 0
    later: str = ""
    """A second message of the same answer, after `pause` seconds."""

    @property
    def tokens(self):
        return _tokens(self.text)

    @property
    def steps(self):
        """The tokens of both messages, with the seconds to pause between them."""
        return [*self.tokens, float(self.pause), *_tokens(f" {self.later}")] if self.later else self.tokens


def _tokens(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def order(**fields):
    """The line that makes the desk give this reply."""
    return ORDER + json.dumps(fields)


def reply(lines):
    """The answer to the last of the caller's lines so far. Keys that were pressed are a line too."""
    last = lines[-1] if lines else ""
    if last.startswith(ORDER):
        return Reply(**json.loads(last.removeprefix(ORDER)))
    names = [line.removeprefix("My name is ") for line in lines if line.startswith("My name is ")]
    return {
        "": Reply(GREETING),
        "Who am I?": Reply(f"You are {' and '.join(names) or 'nobody'}."),
        "Where is order 7?": Reply(
            "It is on time.", {"name": "track", "args": {"order": 7}, "result": {"late": False}}
        ),
        "Goodbye": Reply("Take care.", then="hang_up"),
        "Drop the line": Reply("Half an ans", then="drop"),
        "Think forever": Reply(then="stall"),
        "Tell a story": Reply(STORY),
        "Tell a slow story": Reply(STORY, then="stall"),
    }.get(last) or Reply(f"You said: {last}")
