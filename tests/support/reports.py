"""Runs to report on, reading report.html without a browser, and giving a stored run some audio."""

import json
import math
import re
import wave
from array import array

from gym.results import Counts, Run, ScenarioInfo, Verdict
from gym.store import RunFolder
from gym.transcript import Mark

RATE = 8000


def embedded(page):
    """The page's facts, verdicts, and attachments by key."""
    run, attachments = re.findall(r'(?s)<script type="[\w/]+" id="\w+">(.*?)</script>', page.read_text())
    facts, *batches = json.loads(run)
    lines = (line.split(" ", 1) for line in attachments.split("\n") if line)
    return (
        facts,
        [verdict for batch in batches for verdict in batch],
        {key: json.loads(content) for key, content in lines},
    )


def add_audio(run, index=0):
    """Ten seconds: the caller speaks in the first four and the agent in the last four, with dead air between."""
    folder, verdict = RunFolder(run.folder), run.conversations[index]
    samples = array("h")
    for frame in range(10 * RATE):
        tone = round(16000 * math.sin(frame / 3))
        samples.extend((tone * (frame < 4 * RATE), tone * (frame >= 6 * RATE)))
    with wave.open(str(folder.path / verdict.path / "audio.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    transcript = folder.load_transcript(verdict)
    transcript.turns[-1].start = 6
    transcript.marks = [Mark(kind="dead_air", start=4, end=6), Mark(kind="interruption", start=8, end=8.5)]
    folder.save_transcript(transcript)


def run_of(statuses, reason="Because.", **more):
    """A run with one scenario for each status."""
    verdicts = [
        Verdict(scenario=f"s{number}", trial=1, status=status, reason=reason, ended="caller_hung_up")
        for number, status in enumerate(statuses)
    ]
    counts = Counts.of(verdicts)
    scenarios = [ScenarioInfo(id=verdict.scenario) for verdict in verdicts]
    return Run(id="1", scenarios=scenarios, conversations=verdicts, counts=counts, **({"status": counts.status} | more))
