"""The action's last step: one pull-request comment, which later runs update."""

import json
import os
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any

from gym.action.runner import Runner
from gym.reports.github.commands import Annotation

MAX_COMMENT = 60_000
"""Bytes. GitHub refuses a comment over 65,536 characters."""
PAGE_SIZE = 100
TIMEOUT = 20

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


def main() -> int:
    """Post the comment that the main step left. One that cannot be posted never changes the result."""
    runner = Runner()
    body = Path(os.environ["GYM_ACTION_COMMENT"]).read_text(encoding="utf-8") + _links(runner)
    try:
        _post(runner.pull_request["number"], body)
    except (OSError, HTTPException, ValueError) as error:
        advice = (
            "A pull request from a fork or from Dependabot has a read-only token."
            if runner.withholds_secrets
            else "The job needs `permissions: pull-requests: write`."
        )
        print(Annotation("warning", "Gym: no comment was posted", [f"{error}. {advice} See the job summary."]))
    return 0


def _links(runner: Runner) -> str:
    job = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    parts = [f"[Job summary]({job})"]
    if report := os.environ.get("GYM_ACTION_REPORT_URL"):
        parts.append(f"[Report and transcripts]({report})")
    if commit := runner.pull_request.get("head", {}).get("sha"):
        parts.append(f"for {commit}")
    return " · ".join(parts) + "\n"


def _post(pull_request: int, body: str) -> None:
    marker = body.partition("\n")[0]
    for page in count(1):
        comments = _request("GET", f"{pull_request}/comments?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            # Anyone can copy the marker, and could then rewrite a result that was put in their comment.
            trusted = (comment.get("user") or {}).get("type") == "Bot" or comment["author_association"] in _INSIDERS
            if trusted and (comment.get("body") or "").startswith(marker):
                _request("PATCH", f"comments/{comment['id']}", body)
                return
        if len(comments) < PAGE_SIZE:
            _request("POST", f"{pull_request}/comments", body)
            return


def _request(method: str, path: str, body: str | None = None) -> Any:
    from urllib.request import Request, urlopen

    request = Request(
        "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/issues/".format_map(os.environ) + path,
        data=json.dumps({"body": body}).encode() if body else None,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GYM_ACTION_TOKEN'].strip()}")
    with urlopen(request, timeout=TIMEOUT) as response:
        return json.load(response)
