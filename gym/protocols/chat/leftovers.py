"""What an agent sent that no setting reads. It is shown to the user, with advice only where that is certain."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from gym.agents.diagnosis import protocol_of
from gym.agents.events import Fault, Skipped
from gym.common.text import as_json, excerpt, words_of
from gym.protocols.chat.labels import LABEL_KEYS, is_not_speech, label_words, labels_of, texts_in

_REPLY_WORDS = frozenset({"reply", "text", "content", "message", "answer", "response", "output", "token", "delta"})
_ASIDES = frozenset(
    "status typing progress system session connected connection info log ping heartbeat usage error errors warning "  # noqa: SIM905
    "source sources citation citations document documents context history input query question prompt "
    "meta metadata id model".split()
)
"""Words of the labels and keys whose text is about the answer, and is not the answer."""
_ON_SCREEN = frozenset(
    "button buttons card cards carousel replies suggestions suggested chips options "  # noqa: SIM905
    "attachments actions blocks custom".split()
)
_CAPTION_WORDS = _REPLY_WORDS | {"title", "subtitle", "label", "description", "body", "name"}
_ERROR_LABEL = re.compile(
    r"(.* )?(errors?|exception)|((run|response|stream|generation|llm|model|turn|request|workflow) )?"
    r"(failed|failure|fault|fatal|abort|aborted)"
)
_MOST_KEPT = 2000


class _Piece(NamedTuple):
    data: Any
    name: str
    """Of a server-sent event."""


class Leftovers:
    """The frames or events of one answer in which no words were found."""

    def __init__(self, knows_errors: bool) -> None:
        """`knows_errors` says that the user's `error` setting names every frame that is one."""
        self._knows_errors = knows_errors
        self._pieces: list[_Piece] = []
        self._likely_error: Fault | None = None

    def keep(self, data: Any, name: str = "") -> None:
        if len(self._pieces) < _MOST_KEPT:
            self._pieces.append(_Piece(data, name))
        if not self._knows_errors and (setting := _error_setting(data, name)):
            self._likely_error = _likely_error(data, setting)

    def words_came(self, data: Any) -> None:
        """The agent goes on speaking in this frame, so it got over whatever came before."""
        self._likely_error = None if self._knows_errors else flagged_as_error(data)

    def why_broken(self) -> Fault | None:
        """Asked at the answer's end: a fault if the last that came looks like an error."""
        return self._likely_error

    def why_silent(self, streams: bool) -> Fault | None:
        """Asked if the answer brought no words. `streams` says that they must come in pieces."""
        return _no_reply(self._pieces, streams) if self._pieces else None


def no_reply(data: Any) -> Fault:
    """The fault for a whole JSON answer in which no reply was found."""
    return _no_reply([_Piece(data, "")], streams=False)


def seems_to_speak(data: Any) -> bool:
    """Whether `data` has text where agents usually put a reply."""
    return any(_is_usual(path) for path, _ in _possible_speech(_Piece(data, "")))


def beside_reply(data: Any, reply_path: str) -> Iterator[Skipped]:
    """The buttons and cards in a frame or an answer, where `reply_path` does not read them."""
    parts = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    if not any(value and isinstance(value, dict | list) and key != "choices" for key, value in parts):
        return
    captions = [
        (path, text)
        for path, text in _possible_speech(_Piece(data, ""))
        if _ON_SCREEN.intersection(words_of(path)) and _is_caption(path) and path not in reply_path
    ]
    if captions:
        paths = ", ".join([reply_path, *dict.fromkeys(path for path, _ in captions)])
        advice = f"To grade it too, set the agent's `reply: {_as_setting(f'[{paths}][]')}` in gym.yaml."
        yield Skipped(" | ".join(text for _, text in captions), advice)


def in_another_shape(data: Any, name: str = "") -> Iterator[Skipped]:
    """What seems to be a message, in a frame or an event where no setting reads one."""
    for path, text in _possible_speech(_Piece(data, name)):
        if _is_usual(path) and not _ON_SCREEN.intersection(words_of(path)):
            yield Skipped(
                text, f"To grade it too, have the agent's `reply` or `delta` in gym.yaml read `{path}` as well."
            )


def _is_caption(path: str) -> bool:
    return path.endswith("[]") or words_of(path)[-1] in _CAPTION_WORDS


def _is_usual(path: str) -> bool:
    return not _REPLY_WORDS.isdisjoint(words_of(path)[-1:])


def _possible_speech(piece: _Piece) -> list[tuple[str, str]]:
    """The texts of a piece, with their paths, apart from those that its labels or their keys show to be no speech."""

    def rules_out(words: set[str]) -> bool:
        return is_not_speech(words) or not words.isdisjoint(_ASIDES)

    if rules_out(label_words(piece.data, piece.name)) or _error_flag(piece.data):
        return []
    texts = [(path, text) for path, text in texts_in(piece.data) if text.strip()]
    # One path reads all the items of a list, so one item that is no speech rules the path out for the others.
    mixed = [
        path.rpartition(".")[0]
        for path, text in texts
        if path.rpartition(".")[2] in LABEL_KEYS and rules_out(set(words_of(text)))
    ]
    return [
        (path, text)
        for path, text in texts
        if path.rpartition(".")[2] not in LABEL_KEYS
        and not rules_out(set(words_of(path)))
        and not any(path.startswith(f"{parent}.") for parent in mixed)
    ]


def _no_reply(pieces: list[_Piece], streams: bool) -> Fault:
    """It shows what came, and the setting that reads it if only one can be meant."""
    likeliest = max(pieces, key=lambda piece: (bool(_possible_speech(piece)), len(as_json(piece.data))))
    shown = as_json(likeliest.data)
    if protocol := protocol_of(likeliest.data):
        return Fault("unreadable", f"No reply found in {excerpt(shown, 120)}. Use --protocol {protocol}.")
    path, count = _certain_path(pieces) or (None, 0)
    setting = "delta" if streams or count > 1 else "reply"
    advice = f"`{setting}` to the text's JMESPath" if path is None else f"`{setting}: {_as_setting(path)}`"
    return Fault("unreadable", f"No reply found in {excerpt(shown)}. In gym.yaml, set the agent's {advice}.")


def _certain_path(pieces: list[_Piece]) -> tuple[str, int] | None:
    """The one JMESPath that reads the agent's words and nothing else, and how many pieces hold them."""
    places: Counter[tuple[str, tuple[tuple[str, str], ...]]] = Counter()
    for piece in pieces:
        texts = _possible_speech(piece)
        # Under an unusual key, only a sentence can be told from an id.
        paths = {path for path, text in texts if not path or _is_usual(path) or " " in text.strip()}
        places.update((path, tuple(labels_of(*piece).items())) for path in paths)
    # Beside the pieces of a stream, a last frame often repeats the whole text.
    candidates = [place for place, count in places.items() if count > 1] or list(places)
    if len(candidates) != 1:
        return None
    path, labels = candidates[0]
    others = [piece for piece in pieces if tuple(labels_of(*piece).items()) != labels]
    if any(path == other for piece in others for other, _ in texts_in(piece.data)):
        only_in_speech = [
            (key, label)
            for key, label in labels
            if key and all(labels_of(*piece).get(key) != label for piece in others)
        ]
        if not only_in_speech:
            return None
        path = f"{_equals(*only_in_speech[0])} && {path}"
    return path or "@", places[candidates[0]]


def _error_setting(data: Any, name: str) -> str | None:
    """If a piece looks like an error, the JMESPath that is true for it."""
    if is_not_speech(label_words(data, name)):
        return None  # A tool may fail in a good answer.
    if flag := _error_flag(data):
        return flag
    labels = labels_of(data, name)
    if isinstance(data, dict):
        labels |= {key: data[key] for key in ("status", "state") if isinstance(data.get(key), str)}
    for key, label in labels.items():
        if key and _ERROR_LABEL.fullmatch(" ".join(words_of(label))):
            return _equals(key, label)
    paths = (path for path, text in texts_in(data) if text and not is_not_speech(set(words_of(path))))
    return next((path for path in paths if {"error", "errors", "exception"} & set(words_of(path))), None)


def flagged_as_error(data: Any) -> Fault | None:
    """For a frame or an answer that has words: a fault if they seem to be those of an error."""
    setting = _error_flag(data)
    return _likely_error(data, setting) if setting else None


def _error_flag(data: Any) -> str | None:
    if not isinstance(data, dict):
        return None
    if data.get("status") == "error":
        return _equals("status", "error")
    if data.get("error"):
        return "error"
    return next((f"!{key} && contains(keys(@), '{key}')" for key in ("success", "ok") if data.get(key) is False), None)


def _likely_error(data: Any, setting: str) -> Fault:
    advice = f"If it is one, set the agent's `error: {_as_setting(setting)}` in gym.yaml. If not, say there what is."
    return Fault("unreadable", f"The answer ended in what looks like an error: {excerpt(as_json(data))}. {advice}")


def looks_like_error(data: Any) -> bool:
    return _error_setting(data, "") is not None


def names_an_error(name: str) -> bool:
    """Whether a server-sent event with this name is an error, such as `error` or `run.failed`."""
    words = words_of(name)
    return bool(_ERROR_LABEL.fullmatch(" ".join(words))) and not is_not_speech(set(words))


def _equals(key: str, label: str) -> str:
    return "{} == '{}'".format(key, label.replace("'", "\\'"))


def _as_setting(path: str) -> str:
    """`path` as gym.yaml takes it. YAML needs quotes around what starts with no letter."""
    if path[:1].isalpha() and not re.search(": | #", path):
        return path
    return as_json(path) if "'" in path else f"'{path}'"
