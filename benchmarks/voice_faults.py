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
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness import GYM

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.platforms.cascade import FAULTS, Cascade
from support.servers import Servers, accepts, free_port, wait_until

SUITE = Path(__file__).with_suffix(".yaml")
ROUTES = ("twilio", "pipecat")
AT_ONCE = 5
LINES = (
    "I am calling about my order,",
    "which should have come by now.",
    "Please tell me a nice long story.",
    "Please tell me that story once more.",
    "Sorry to interrupt you, please wait a minute.",
    "Uh-huh.",
)


def verdicts(folder, port, route, fault, repeat=1):
    out = Path(tempfile.mkdtemp(prefix=f"{route}-{fault}-", dir=folder))
    agent = ["--agent", Cascade.url(port, route, fault), "--protocol", route, "--voice"]
    flags = ["--repeat", str(repeat), "--concurrency", str(AT_ONCE)]
    result = subprocess.run([GYM, "run", SUITE, *agent, *flags], cwd=out, capture_output=True, text=True)
    if not (files := list(out.rglob("verdict.json"))):
        sys.exit(result.stdout + result.stderr)
    return [json.loads(file.read_text()) for file in files]


def describe(verdict):
    findings = [f"{it['outcome']}: {it['text']}" for it in verdict["findings"] if it["outcome"] != "met"]
    return f"{verdict['status']:13}{'; '.join(findings) or verdict['reason']}"


def faults(folder, port, cleanup, *names):
    cases = [(route, fault) for fault in names or FAULTS for route in ROUTES]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for (route, fault), [verdict] in zip(
            cases, pool.map(lambda it: verdicts(folder, port, *it), cases), strict=True
        ):
            print(f"{fault:11}{route:8}{describe(verdict)}", flush=True)


def healthy(folder, port, cleanup, busy="0"):
    for _ in range(int(busy)):
        start([sys.executable, "-c", "while True: pass"], cleanup)
    for route in ROUTES:
        held = verdicts(folder, port, route, "healthy", repeat=10)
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
