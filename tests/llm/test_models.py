import pytest

from gym.common.errors import GymError

from support.models import api_error, in_turn, ruling
from support.project import dialogue, outside
from support.servers import free_port
from support.timing import MS

SUITE = [
    {"background": "You run a bakery", "intent": "Move a delivery", "max_turns": 2, "criteria": ["Was it polite?"]}
]
SCRIPT = [{"messages": ["Hi"], "criteria": ["Polite?"]}]


@pytest.mark.parametrize(
    ("name", "path", "cost"),
    [
        ("openai:gpt-6-luna", "/v1/responses", 0.00045),
        ("openai-chat:gpt-6-luna", "/v1/chat/completions", 0.00045),
        ("anthropic:claude-sonnet-5-5", "/v1/messages", 0.009),
        ("openai-chat:unheard-of", "/v1/chat/completions", None),
    ],
)
def test_each_api_gives_structured_replies_without_tools_or_temperature(
    project, servers, model, monkeypatch, name, path, cost
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    run = project.run(SUITE, servers.webhook(), model=name)
    assert (run.status, run.usage.input_tokens, project.latest().usage.cost) == ("passed", 3000, pytest.approx(cost))
    assert {request.path for request in model.requests} == {path}
    assert not any(
        request.body.keys() & {"tools", "temperature"} or request.body.get("store") for request in model.requests
    )


@pytest.mark.parametrize("name", ["openai-chat:gpt-6-luna", "openai:gpt-6-luna"])
def test_every_request_to_openai_has_its_schema_in_the_strict_form(project, servers, model, name):
    project.run(SUITE, servers.webhook(), model=name)
    assert len(model.requests) == 3
    for request in model.requests:
        body = request.body
        asked = body["text"]["format"] if name.startswith("openai:") else body["response_format"]["json_schema"]
        schema = asked["schema"]
        assert (asked["strict"], schema["additionalProperties"]) == (True, False)
        assert set(schema["required"]) == set(schema["properties"])


@pytest.mark.parametrize("refused", [["response_format"], ["response_format", "tools"]])
def test_a_server_that_refuses_one_way_of_asking_gets_another(project, servers, model, refused):
    def picky(request):
        schema_mode = request.body.get("response_format", {}).get("type") == "json_schema"
        return api_error(400, "unsupported") if schema_mode or request.body.keys() & refused[1:] else ruling()

    model.judge = picky
    assert project.run(SCRIPT, servers.webhook(), repeat=3).counts.passed == 3


@pytest.mark.parametrize(
    ("error", "code", "fix"),
    [
        ((401, "Incorrect API key", "invalid_api_key"), 2, "Check OPENAI_API_KEY"),
        ((404, "No such model", "model_not_found"), 2, "Choose another with --model"),
        ((400, "Not on this plan"), 2, "Not on this plan"),
        ((429, "You exceeded your current quota", "insufficient_quota"), 3, "out of quota"),
    ],
)
def test_a_refusal_stops_the_run_and_keeps_what_was_stored(project, servers, model, error, code, fix):
    model.judge = lambda _: api_error(*error)
    run = project.run(SCRIPT, servers.webhook(), repeat=100, concurrency=2)
    assert (run.exit_code, run.counts.inconclusive, fix in run.stopped.detail) == (code, 100, True)
    assert len(model.requests) < 50
    assert dialogue(project.latest())[1] == ("agent", "You said: Hi")


def test_a_passing_model_error_retries_only_the_judge(project, servers, model):
    calls = []
    slow_down = api_error(429, "slow down", headers={"Retry-After": str(100 * MS)})
    model.judge = in_turn(api_error(500, "oops"), slow_down, ruling())
    run = project.run(SCRIPT, servers.webhook(lambda body: calls.append(body) or {"reply": "Hi"}))
    assert (run.status, len(calls), len(model.requests)) == ("passed", 1, 3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (None, "The judge needs a model"),
        ("anthropic:claude-sonnet-4-5", "retired on 2026-11-30. Use anthropic:claude-sonnet-5-5"),
        ("openai:gpt-6-luna", "Set OPENAI_API_KEY"),
        ("gpt-6-luna", "provider in front"),
        ("opnai:gpt-6-luna", "Cannot use model"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_the_first_call(project, servers, monkeypatch, name, cause):
    if name and name.startswith("anthropic"):
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    calls = []
    with pytest.raises(GymError, match=cause):
        project.run(SCRIPT, servers.webhook(calls.append), model=name)
    assert not calls


def test_a_key_in_dotenv_chooses_a_cheap_model(project, servers, model, monkeypatch):
    monkeypatch.delenv("GYM_MODEL")
    project.write(".env", "\ufeffANTHROPIC_API_KEY=from-the-file\r\n")
    assert project.run(SCRIPT, servers.webhook()).models == {"judge": "anthropic:claude-haiku-5-5"}


def test_real_ollama_gives_replies_of_the_right_shape(project, servers, monkeypatch):
    """The model is far too small to be right, so only what code guarantees is asserted."""
    monkeypatch.setenv("OLLAMA_BASE_URL", outside("GYM_TEST_OLLAMA_URL"))
    agent = servers.webhook(lambda _: {"reply": "Of course. Your delivery is now on Friday."})
    run = project.run([SUITE[0] | {"max_turns": 1}], agent, model="ollama:smol")
    [finding] = run.conversations[0].findings
    assert [role for role, text in dialogue(run) if text] == ["caller", "agent"]
    assert finding.answer in ("yes", "no", "not_applicable", "unclear")
    assert "not the JSON object" not in finding.reason
    assert run.usage.output_tokens > 0


def test_a_model_server_that_is_down_is_named_with_its_setting(project, servers, model, monkeypatch):
    monkeypatch.setattr("gym.llm.sending.LONGEST_PAUSE", 0)
    url = f"http://127.0.0.1:{free_port()}/v1"
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    run = project.run(SCRIPT, servers.webhook())
    assert (run.exit_code, f"{url}/. Check OPENAI_BASE_URL" in run.conversations[0].reason) == (3, True)


def test_a_broken_dotenv_names_the_line(project, servers):
    project.write(".env", "A=1\nKEY: value\n")
    with pytest.raises(GymError, match=r"\.env:2: write NAME=value"):
        project.run(SCRIPT, servers.webhook())
