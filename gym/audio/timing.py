"""Writes what the sound showed into a call's transcript."""

from dataclasses import replace
from itertools import takewhile

from gym.audio.pacing import Pacing
from gym.checks.voice.metrics import measure
from gym.checks.voice.timeline import Line, Span, Timeline, TurnTaking
from gym.common.percentile import percentile
from gym.transcript import Transcript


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
    call = TurnTaking(replace(timeline, lines=list(lines.values())), turns)
    for number, (index, line) in enumerate(lines.items()):
        if index and turns[index - 1].interrupted and line.kind != "keys" and not call.stop_for(line):
            turns[index - 1].interrupted = None
        answer = takewhile(lambda turn: turn.role != "caller", turns[index + 1 :])
        first = next((turn for turn in answer if turn.role == "agent" and turn.text), None)
        if first and (latency := call.latency(number)) is not None:
            first.set_latency(latency, pacing.doubt(line.end + latency))
    metrics, transcript.marks = measure(call)
    metrics |= pacing.metrics(timeline.duration)
    if latencies := [turn.latency for turn in turns if turn.latency is not None]:
        metrics |= {"latency_p50": percentile(latencies, 0.5), "latency_p95": percentile(latencies, 0.95)}
    transcript.metrics |= {name: round(value, 3) for name, value in metrics.items()}
