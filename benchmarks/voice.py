"""How exactly the gym times a voice agent, and how many calls it holds at once. Use a quiet machine.

python benchmarks/voice.py latency [CALLS]     error against an agent with known delays, clean and at 10 dB SNR
python benchmarks/voice.py scripts [CALLS]     frame lateness and memory with that many scripted calls at once
python benchmarks/voice.py personas CALLS...   the same for persona calls, and how long their callers wait for words

GYM_STT chooses the recogniser, as for any run.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from random import Random

from harness import GYM, measure, stand_in

from gym.common.percentile import percentile

LINES = ["Where is my order?", "Can you send it on Friday instead?", "What would that cost?", "Please go ahead."]
SPEECH_SETTINGS = {"HOME": str(Path.home())} | {
    name: value for name, value in os.environ.items() if name.startswith(("HF_", "GYM_STT", "GYM_TTS"))
}


def hold(url, scenarios, concurrency, *flags, **environment):
    """The process's cost, and each scenario with its transcript."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.json").write_text(json.dumps({"defaults": {"first": "caller"}, "scenarios": scenarios}))
        agent = ["--agent", url.replace("http", "ws"), "--protocol", "twilio", "--concurrency", concurrency]
        cost = measure([GYM, "run", "suite.json", *agent, *flags], folder, SPEECH_SETTINGS | environment)
        stored = (json.loads(file.read_text()) for file in Path(folder).rglob("transcript.json"))
        transcripts = {transcript["scenario"]: transcript for transcript in stored}
    return cost, [(scenario, transcripts[scenario["id"]]) for scenario in scenarios]


def scenarios(calls, turns, content, **variables):
    random = Random(0)
    delays = [round(random.uniform(0.6, 1.6), 3) for _ in range(calls)]
    return [
        {"id": f"call-{number}", "variables": {"delay": delay, "first": number * turns, **variables}, **content}
        for number, delay in enumerate(delays)
    ]


def errors(calls):
    """In ms, from the whole measured time: what the gym set aside as its own lag counts against it."""
    found = [
        1000 * (turn["latency"] + turn.get("lag", 0) - scenario["variables"]["delay"])
        for scenario, transcript in calls
        for turn in transcript["turns"]
        if turn["role"] == "agent"
    ]
    sizes = list(map(abs, found))
    return (
        f"latency error over {len(found)} answers: median {percentile(found, 0.5):+.0f} ms, "
        f"p95 {percentile(sizes, 0.95):.0f} ms, worst {max(sizes):.0f} ms"
    )


def report_load(title, cost, calls):
    def spread(metric):
        values = [transcript["metrics"][metric] for _, transcript in calls]
        return f"{percentile(values, 0.5):.3f} s in the median call, {max(values):.3f} s in the worst"

    print(f"{title}: {cost}; shortest call {min(it['duration'] for _, it in calls):.0f} s")
    print(f"  p99 frame lateness: {spread('pacing_error')}")
    print(f"  longest wait for words: {spread('recognition_delay')}")
    print(f"  {errors(calls)}", flush=True)


def latency(url, calls=10):
    lines = {"clean, in pieces": {}, "clean, unbroken": {"stream": True}, "10 dB SNR": {"stream": True, "snr": 10}}
    for name, variables in lines.items():
        _, held = hold(url, scenarios(calls, len(LINES), {"messages": LINES}, **variables), min(calls, 5))
        print(f"{name}: {errors(held)}", flush=True)


def scripts(url, calls=100):
    report_load(f"{calls} scripted calls", *hold(url, scenarios(calls, 2, {"messages": LINES[:2]}), calls))


def personas(url, *counts):
    with stand_in() as model:
        for calls in counts:
            suite = scenarios(calls, 4, {"intent": "Move a visit", "max_turns": 4})
            held = hold(url, suite, calls, "--model", "openai-chat:stand-in", OPENAI_BASE_URL=f"{model}/v1")
            report_load(f"{calls} persona calls", *held)


if __name__ == "__main__":
    if not (benchmark := {"latency": latency, "scripts": scripts, "personas": personas}.get("".join(sys.argv[1:2]))):
        sys.exit(__doc__)
    with stand_in(script="voice_agent.py") as agent:
        benchmark(agent, *map(int, sys.argv[2:]))
