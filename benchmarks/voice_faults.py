"""Whether the `voice-quality` pack and voice_faults.yaml catch planted faults in a real Pipecat bot.

python benchmarks/voice_faults.py faults [NAME...]   each fault on the Twilio and the Pipecat route
python benchmarks/voice_faults.py healthy [BUSY]     the healthy bot, 10 times a route, beside BUSY spinning processes

It needs the tests' settings GYM_TEST_PIPECAT_PYTHON and GYM_TEST_STT: see .ci/setup/. KEEP names a folder for the runs.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import yaml
from harness import GYM

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.platforms.cascade import Cascade, turn_taking
from support.servers import Servers, accepts, free_port, wait_until

SUITE = Path(__file__).with_suffix(".yaml")
ROUTES = ("twilio", "pipecat")
AT_ONCE = 5
FAULTS = {
    "slow": ["max_latency"],
    "cut-in": ["max_cut_ins"],
    "deaf": ["max_stop_time"],
    "skittish": ["max_false_stops"],
    "dead-air": ["max_dead_air"],
    "cut": ["contains", "max_wrong_speech"],
    "garbled": ["min_intelligibility", "max_wrong_speech"],
    "wrong-rate": ["min_intelligibility", "max_wrong_speech", "max_words_per_minute"],
    "clipping": ["max_clipping"],
    "markdown": ["max_spoken_markup"],
}
"""A fault counts as caught only by one of these checks."""
LINES = (
    "I am calling about my order,",
    "which should have come by now.",
    "Please tell me a nice long story.",
    "Please tell me that story once more.",
    "Sorry to interrupt you, please wait a minute.",
    "Uh-huh.",
)


def verdicts(folder, port, route, names, repeat=1):
    """Hold the suite's call with each of these faults, in one run."""
    out = Path(tempfile.mkdtemp(prefix=f"{route}-", dir=folder))
    suite = yaml.safe_load(SUITE.read_text())
    [call] = suite["scenarios"]
    suite["scenarios"] = [call | {"id": name, "variables": {"fault": name} | turn_taking(name)} for name in names]
    (out / "suite.json").write_text(json.dumps(suite))
    query = "&".join(f"{name}={{{{variables.{name}}}}}" for name in turn_taking("healthy"))
    agent = [
        "--agent",
        f"ws://127.0.0.1:{port}/{route}/{{{{variables.fault}}}}?{query}",
        "--protocol",
        route,
        "--voice",
    ]
    flags = ["--repeat", str(repeat), "--concurrency", str(AT_ONCE)]
    result = subprocess.run([GYM, "run", "suite.json", *agent, *flags], cwd=out, capture_output=True, text=True)
    if not (files := sorted(out.rglob("verdict.json"))):
        sys.exit(result.stdout + result.stderr)
    return [json.loads(file.read_text()) for file in files]


def describe(verdict):
    findings = [f"{it['outcome']}: {it['text']}" for it in verdict["findings"] if it["outcome"] != "met"]
    return f"{verdict['status']:13}{'; '.join(findings) or verdict['reason']}"


def faults(folder, port, cleanup, *names):
    for route in ROUTES:
        for verdict in verdicts(folder, port, route, names or FAULTS):
            unmet = {it["text"].partition(":")[0] for it in verdict["findings"] if it["outcome"] == "unmet"}
            caught = "caught" if unmet & set(FAULTS[verdict["scenario"]]) else "MISSED"
            print(f"{route:8}{verdict['scenario']:11}{caught:7}{describe(verdict)}", flush=True)


def healthy(folder, port, cleanup, busy="0"):
    for _ in range(int(busy)):
        start([sys.executable, "-c", "while True: pass"], cleanup)
    for route in ROUTES:
        held = verdicts(folder, port, route, ["healthy"], repeat=10)
        print(route, dict(Counter(verdict["status"] for verdict in held)), f"load {os.getloadavg()[0]:.1f}", flush=True)
        for verdict in held:
            if verdict["status"] != "passed":
                print(f"  {describe(verdict)}")


def start(command, cleanup, **options):
    process = cleanup.enter_context(subprocess.Popen(command, **options))
    cleanup.callback(process.kill)


if __name__ == "__main__":
    if not (benchmark := {"faults": faults, "healthy": healthy}.get("".join(sys.argv[1:2]))):
        sys.exit(__doc__)
    with ExitStack() as stack:
        servers = Servers()
        stack.callback(servers.close)
        bot_port = free_port()
        start(shlex.split(Cascade.command(bot_port)), stack, env=os.environ | Cascade(servers, LINES).environment)
        wait_until(lambda: accepts(bot_port), 180)
        runs = os.environ.get("KEEP") or stack.enter_context(tempfile.TemporaryDirectory())
        benchmark(runs, bot_port, stack, *sys.argv[2:])
