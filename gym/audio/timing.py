"""Writes what the sound showed into a call's transcript."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from gym.audio.metrics import Line, Measures, Span, Timeline
from gym.audio.pacing import Pacing
from gym.common.percentile import percentile
from gym.transcript import Transcript, Turn


def write_measures(transcript: Transcript, timeline: Timeline, pacing: Pacing) -> None:
    """`timeline` has a line for each of the caller's turns that made a sound or pressed keys, in order."""
    turns, sounds = transcript.turns, iter(timeline.lines)
    lines: dict[int, Line] = {}
    for index, turn in enumerate(turns):
        if turn.role == "caller" and turn.action == "wait":
            lines[index] = Line([Span(turn.start, turn.end)], "wait")
        elif turn.role == "caller" and (line := next(sounds, None)):
            lines[index] = line
            turn.start, turn.end = round(line.start, 3), round(min(line.end, timeline.duration), 3)
    measures = Measures(replace(timeline, lines=list(lines.values())))
    for number, (index, line) in enumerate(lines.items()):
        if index and turns[index - 1].interrupted and line.kind != "keys" and not measures.stop_for(line):
            turns[index - 1].interrupted = None
        answer = takewhile(lambda turn: turn.role != "caller", turns[index + 1 :])
        first = next((turn for turn in answer if turn.role == "agent" and turn.text), None)
        if first and (latency := measures.latency(number)) is not None:
            first.set_latency(latency, pacing.doubt(line.end + latency))
    metrics, transcript.marks = measures.summary()
    metrics |= _speaking_rate(turns, timeline.utterances) | pacing.metrics(timeline.duration)
    if latencies := [turn.latency for turn in turns if turn.latency is not None]:
        metrics |= {"latency_p50": percentile(latencies, 0.5), "latency_p95": percentile(latencies, 0.95)}
    transcript.metrics |= {name: round(value, 3) for name, value in metrics.items()}


def _speaking_rate(turns: Sequence[Turn], utterances: Sequence[Span]) -> dict[str, float]:
    """An interrupted turn is left out, as it may end in half a word, or hold text that was never spoken."""
    whole = [turn for turn in turns if turn.role == "agent" and turn.text and not turn.interrupted]
    seconds = sum(max(0, min(it.end, turn.end) - max(it.start, turn.start)) for turn in whole for it in utterances)
    return {"words_per_minute": 60 * sum(len(turn.text.split()) for turn in whole) / seconds} if seconds else {}
