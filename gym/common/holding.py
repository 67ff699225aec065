"""Telling whether an agent's words ask the caller to wait for more."""

import re

from gym.common.text import fold

_WAIT = r"(one|just a|give me a|wait a) (moment|second|sec|minute)(?= please| while| as| to|[^\w -]|$| -)"
_HOLD = r"(hold|hang) on(?! to\b)|please (hold|wait)(?! on to\b)|bear with me"
_PROMISE = r"(let me|i'll|i will) (just )?(check|look|see|pull|find|verify)"
_AT_WORK = r"(i'm|i am) (checking|looking)|^checking"
_NO_WORK = r"(?! (forward|you|in with|out for)\b)"
"""What turns those verbs into a farewell: "I'll look forward to it", "I'll see you then"."""
_IN_OTHER_LANGUAGES = "un momento|un instant|einen moment|um momento"

_HOLDING = re.compile(rf"\b({_WAIT}|{_HOLD}|({_PROMISE}|{_AT_WORK})\b{_NO_WORK}|{_IN_OTHER_LANGUAGES})\b[^.?!]*[.!…]*$")


def asks_to_hold(text: str) -> bool:
    """Whether the last sentence is "one moment" or the like."""
    return bool(_HOLDING.search(fold(text[-200:])))
