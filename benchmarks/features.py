"""Times each everyday command, whole, on small and large inputs.

python benchmarks/features.py [WORD]    # only the cases whose name holds WORD
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from harness import GYM, measure, stand_in

RUNS = 3


def scripts(count, turns=3):
    return [
        {
            "id": f"s{n}",
            "messages": [f"Line {turn} of {n}" for turn in range(turns)],
            "checks": [{"contains": "booked"}],
        }
        for n in range(count)
    ]


def write_project(folder, url):
    personas = [{"background": f"Caller {n}", "intent": "Move a visit", "criteria": ["Polite?"]} for n in range(200)]
    agents = {
        "default": {"url": f"{url}/instant"},
        "websocket": {"url": f"{url.replace('http', 'ws')}/instant", "first": "caller", "end_of_turn": "done"},
        "openai": {"url": f"{url}/instant", "protocol": "openai"},
        "python": {"url": "python:bot:reply"},
    }
    files = {
        "gym": {"agents": agents},
        "one": [{"messages": ["Hello", "Is it booked?", "Thanks"]}],
        "personas": personas,
        "medium": scripts(200),
        "large": scripts(5000),
        "long": scripts(1, 300),
    }
    for name, content in files.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content))
    (folder / "bot.py").write_text("async def reply(messages, variables):\n    return 'It is booked.'\n")
    return agents


def cases(url, agents):
    python = [sys.executable, "-c", "import gym, sys; sys.exit(gym.run(sys.argv[1]).exit_code)"]
    # Without the plug-ins of the logfire extra, as in a plain install.
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:logfire", "-p", "no:pytest_logfire"]
    return {
        "gym --help": [GYM, "--help"],
        "gym demo": [GYM, "demo"],
        "3-line script, agent takes 0.6 s": [GYM, "run", "one.yaml", "--agent", f"{url}/agent"],
        "validate and price 200 personas": [GYM, "validate", "personas.yaml", "--model", "openai:gpt-6-luna"],
        "validate 5,000 scripts": [GYM, "validate", "large.yaml"],
        **{f"200 scripts, {name}": [GYM, "run", "medium.yaml", "--agent", name] for name in agents},
        "200 scripts, gym.run": [*python, "medium.yaml"],
        "200 scripts, pytest": [*pytest, "medium.yaml"],
        "one call of 300 turns": [GYM, "run", "long.yaml"],
        "5,000 scripts, gym.run": [*python, "large.yaml"],
        "5,000 scripts, pytest": [*pytest, "large.yaml"],
        "5,000 scripts": [GYM, "run", "large.yaml", "--out", "large"],
        "5,000 scripts, --resume when done": [GYM, "run", "large.yaml", "--out", "large", "--resume", "latest"],
        "5,000 scripts, --baseline": [GYM, "run", "large.yaml", "--baseline", "large"],
        "5,000 scripts, gym judge": [GYM, "judge", "latest", "--out", "large"],
    }


def seconds_to_stop(folder, url):
    command = [GYM, "run", "large.yaml", "--agent", f"{url}/agent", "--concurrency", "500", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        for _ in range(100):
            child.stderr.readline()
        began = time.perf_counter()
        child.send_signal(signal.SIGINT)
        output, _ = child.communicate()
    assert (child.returncode, json.loads(output)["counts"]["total"]) == (130, 5000)
    return time.perf_counter() - began


def main(word=""):
    with tempfile.TemporaryDirectory() as name, stand_in() as url:
        folder = Path(name)
        for title, command in cases(url, write_project(folder, url)).items():
            if word in title:
                print(f"{title:36}{sorted(measure(command, folder) for _ in range(RUNS))[RUNS // 2]}", flush=True)
        if word in (title := "Ctrl-C with 500 calls open"):
            print(f"{title:36}{seconds_to_stop(folder, url):.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
