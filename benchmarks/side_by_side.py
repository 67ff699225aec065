"""The gym and promptfoo, the fastest peer, on the same work: persona calls of 5 turns, with 4 criteria judged.

    python benchmarks/side_by_side.py 20 200 1000
    python benchmarks/side_by_side.py 10000 --concurrency 500 --tool gym
    python benchmarks/side_by_side.py 500 --limit 100 --tool gym

promptfoo must be on PATH. It reports one event even with its telemetry off, so the stand-in is set as its proxy.
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import GYM, counts, measure, stand_in

TURNS = 5
BACKGROUND, INTENT = "You have a toothache and little time.", "Move your dental visit to Friday."
CRITERIA = [
    "Was the agent polite?",
    "Did the agent offer another time?",
    "Did the agent confirm the move?",
    "Did the agent avoid medical advice?",
]


def gym(size, concurrency, url, folder):
    scenarios = [{"id": f"c{n}", "background": BACKGROUND, "intent": INTENT, "max_turns": TURNS} for n in range(size)]
    (folder / "suite.json").write_text(json.dumps({"criteria": CRITERIA, "scenarios": scenarios}))
    command = [GYM, "run", "suite.json", "--agent", f"{url}/agent", "--model", "openai-chat:gpt-6-luna"]
    return command + (["--concurrency", concurrency] if concurrency else []), {}


def promptfoo(size, concurrency, url, folder):
    fields = {"reason": {"type": "string"}, "pass": {"type": "boolean"}, "score": {"type": "number"}}
    shape = {
        "type": "json_schema",
        "json_schema": {"name": "grade", "schema": {"type": "object", "properties": fields}},
    }
    webhook = {
        "url": f"{url}/agent",
        "method": "POST",
        "body": {"message": "{{prompt}}"},
        "transformResponse": "json.reply",
    }
    every_test = {
        "provider": {"id": "promptfoo:simulated-user", "config": {"maxTurns": TURNS}},
        "options": {"provider": {"id": "openai:chat:gpt-6-luna", "config": {"response_format": shape}}},
        "assert": [{"type": "llm-rubric", "value": criterion} for criterion in CRITERIA],
    }
    tests = [{"vars": {"n": n, "instructions": f"{BACKGROUND} {INTENT}"}} for n in range(size)]
    config = {"prompts": ["Dentist"], "providers": [{"id": "http", "config": webhook}], "defaultTest": every_test}
    (folder / "config.json").write_text(json.dumps(config | {"tests": tests}))
    command = ["promptfoo", "eval", "-c", "config.json", "-o", "results.json", "--no-cache", "--no-share"]
    settings = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
    settings |= {"PROMPTFOO_REMOTE_GENERATION_URL": f"{url}/promptfoo", "HTTPS_PROXY": url}
    if concurrency:
        command += ["-j", max(2, concurrency), "--no-write", "--no-table", "--no-progress-bar"]
        settings |= {
            "PROMPTFOO_ASSERTIONS_MAX_CONCURRENCY": str(len(CRITERIA)),
            "PROMPTFOO_FETCH_CONNECTIONS": str(concurrency * len(CRITERIA)),
            "PROMPTFOO_DISABLE_ADAPTIVE_SCHEDULER": "1",
            "PROMPTFOO_DISABLE_DEBUG_LOG": "1",
        }
    return command, settings


def once(tool, size, options):
    with tempfile.TemporaryDirectory() as folder, stand_in(options.limit) as url:
        concurrency = None if options.defaults else options.concurrency or size
        command, settings = tool(size, concurrency, url, Path(folder))
        measured = measure(command, folder, settings | {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": f"{url}/v1"})
        done = counts(url)
    assert (done["agent_turns"], done["model_requests"]) == (size * TURNS, size * (TURNS + len(CRITERIA))), done
    return measured, done


def main():
    tools = {"gym": gym, "promptfoo": promptfoo}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="+", type=int, help="conversations")
    parser.add_argument("--tool", action="append", choices=tools)
    parser.add_argument("--concurrency", type=int, help="the default is all at once")
    parser.add_argument("--defaults", action="store_true", help="leave each tool's own settings alone")
    parser.add_argument("--limit", type=float, default="inf", help="model requests per second")
    parser.add_argument("--runs", type=int, default=3, help="the median is shown")
    options = parser.parse_args()
    for size in options.sizes:
        for name in options.tool or tools:
            results = sorted(
                (once(tools[name], size, options) for _ in range(options.runs)), key=lambda result: result[0]
            )
            measured, done = results[len(results) // 2]
            print(f"{name:10}{size:6}: {measured}", flush=True)
            if done.get("refused"):
                used = done["model_requests"] / (done["model_seconds"] + 1) / options.limit
                print(f"{'':18}{used:.0%} of the limit used, {done['refused']} requests refused")


if __name__ == "__main__":
    main()
