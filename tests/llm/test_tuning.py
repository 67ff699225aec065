"""`model_settings` in gym.yaml."""

import pytest

from support.commands import command
from support.models import in_turn, slip

SUITE = [{"intent": "Move a delivery", "max_turns": 1, "criteria": ["Polite?"]}]


def bodies(project, servers, model, monkeypatch, name, settings):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{servers.http(model.handle)}/v1")
    project.write("gym.yaml", {"model_settings": settings})
    assert project.run(SUITE, servers.webhook(), model=name).status == "passed"
    return [model.asked(role)[0].body for role in ("persona", "judge")]


def effort_in(body):
    if (body.get("thinking") or {}).get("type") == "disabled":
        return "none"
    nested = body.get("reasoning") or body.get("output_config") or {}
    return body.get("reasoning_effort") or nested.get("effort")


@pytest.mark.parametrize(
    ("name", "personas"),
    [
        ("openai:gpt-6-luna", "none"),
        ("openai-chat:gpt-6-luna", "none"),
        ("anthropic:claude-haiku-5-5", "none"),
        ("ollama:qwen3", "none"),
        ("ollama:unheard-of", "none"),
        ("openai-chat:unheard-of", None),
    ],
)
def test_personas_do_not_reason_and_the_judges_effort_is_a_setting(
    project, servers, model, monkeypatch, name, personas
):
    sent = bodies(project, servers, model, monkeypatch, name, {})
    assert list(map(effort_in, sent)) == [personas, None]
    model.requests.clear()
    sent = bodies(
        project, servers, model, monkeypatch, name, {"persona": {"effort": "low"}, "judge": {"effort": "high"}}
    )
    assert list(map(effort_in, sent)) == ["low", "high"]


def test_each_role_has_its_own_settings(project, servers, model, monkeypatch):
    monkeypatch.setenv("TEAM_TOKEN", "made-up-token")
    persona = {"max_tokens": 200, "temperature": 0.9, "extra_body": {"top_k": 5}}
    judge = {"max_tokens": 30_000, "temperature": 0, "seed": 7, "headers": {"X-Team": "${TEAM_TOKEN}"}}
    sent = bodies(project, servers, model, monkeypatch, "ollama:any", {"persona": persona, "judge": judge})
    keys = ("max_tokens", "temperature", "top_k", "seed")
    assert [[body.get(key) for key in keys] for body in sent] == [[200, 0.9, 5, None], [30_000, 0, None, 7]]
    assert ["made-up-token" in request.headers.values() for request in model.requests] == [False, True]


def test_a_personas_small_cap_does_not_cut_the_review_of_its_slips(project, servers, model):
    project.write("gym.yaml", {"model_settings": {"persona": {"max_tokens": 50}}})
    model.other = in_turn(slip("none"))
    project.run([{"intent": "Ask", "max_turns": 1, "checks": [{"contains": "booked"}]}], servers.webhook())
    assert [request.body["max_completion_tokens"] for request in model.requests] == [50, 4096]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("{judge: {efort: high}}", "Did you mean 'effort'?"),
        ("{judge: {effort: huge}}", "'high'"),
        ("{judges: {effort: low}}", "Did you mean 'judge'?"),
        ("{effort: low}", "belongs under 'persona' or 'judge'"),
        ("{persona: {max_tokens: 0}}", "max_tokens"),
        ("{persona: {temperature: .nan}}", "temperature"),
        ("{persona: {timeout: 0}}", "timeout"),
        ("high", "model_settings"),
    ],
)
def test_a_mistaken_setting_is_refused_by_its_line(project, written, message):
    project.write("gym.yaml", f"# Models\nmodel_settings: {written}\n")
    result = command("validate", project.write("suite.yaml", SUITE))
    assert (result.returncode, "gym.yaml:2" in result.stderr, message in result.stderr) == (2, True, True)
