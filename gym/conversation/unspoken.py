"""Taking out of an answer what no caller hears: a model's reasoning, and a platform's control tags."""

import re

_OPENINGS = ("<think>", "<thinking>")
_CLOSINGS = ("</think>", "</thinking>")
_CONTROLS = ("<flush />", "<flush/>", "<flush>", "</flush>")
_TAGS = (*_OPENINGS, *_CLOSINGS, *_CONTROLS)
_TAG = re.compile("|".join(_TAGS))
_CLOSING = re.compile("|".join(_CLOSINGS))
_LONGEST_TAG = max(map(len, _TAGS))


class SpeechFilter:
    """Reads one answer, in any pieces."""

    def __init__(self) -> None:
        self.unspoken = ""
        """All that was taken out, with its tags."""
        self.took_back: str | None = None
        """If the last piece closed reasoning that was never opened: its own text up to there."""
        self.held = ""
        """The start of a tag, or reasoning that has not been closed."""
        self._reasoning = False
        self._saw_reasoning = False

    def feed(self, piece: str) -> str:
        """The speech that `piece` adds."""
        self.took_back = None
        if not self.held and "<" not in piece:
            return piece
        searched = max(0, len(self.held) - _LONGEST_TAG)
        text, self.held = self.held + piece, ""
        speech = ""
        while tag := (_CLOSING if self._reasoning else _TAG).search(text, searched):
            before, after = text[: tag.start()], text[tag.end() :]
            searched = 0
            if tag[0] in _OPENINGS:
                speech, text = speech + before, tag[0] + after
                self._reasoning = self._saw_reasoning = True
                continue
            if self._reasoning:
                self.unspoken += before
                self._reasoning = False
            elif tag[0] in _CLOSINGS and not self._saw_reasoning:
                # Some models' prompts hold the opening tag, so only the closing one comes.
                self.took_back, speech = speech + before, ""
                self._saw_reasoning = True
            else:
                speech += before if before[-1:].isspace() or after[:1].isspace() else f"{before} "
            self.unspoken += tag[0]
            text = after
        start = 0 if self._reasoning else _start_of_partial_tag(text)
        self.held = text[start:]
        return speech + text[:start]

    def release(self, has_spoken: bool = True) -> str:
        """At the answer's end: what was held back. A tag that opens in mid-speech and never closes is only text."""
        held, self.held = self.held, ""
        if self._reasoning and not has_spoken:
            self.unspoken, held = self.unspoken + held, ""
        self._reasoning = False
        return held


def _start_of_partial_tag(text: str) -> int:
    start = text.rfind("<")
    return start if start >= 0 and any(tag.startswith(text[start:]) for tag in _TAGS) else len(text)
