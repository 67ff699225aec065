import asyncio
import json
import time
from collections import deque

import pytest

from gym.common.errors import GymError
from gym.llm import sending
from gym.llm.limiter import Limiter, Rate, start_order

from support.models import api_error, ruling
from support.timing import MS

JUDGED = [{"messages": ["Hi"], "criteria": ["Polite?"]}]
SONNET = "anthropic:claude-sonnet-5-5"


def numbered(servers):
    """No two transcripts are alike, so each needs the judge."""
    return servers.webhook(lambda body: {"reply": body["conversation_id"]})


@pytest.mark.parametrize("limit", [5, 20, 500])
def test_the_rate_settles_just_under_the_providers_limit(limit):
    rate = Rate()
    window = deque()
    now = 0.0
    accepted = refused = 0
    while now < 120:
        ticket = rate.send(now)
        while window and window[0] <= now - 1:
            window.popleft()
        if len(window) < limit:
            window.append(now)
            rate.accepted(now)
            accepted += 1
        else:
            rate.refused(ticket, now)
            refused += 1
        now += max(1e-4, 1 / rate.per_second)
    assert accepted >= 0.9 * limit * 120
    assert refused <= accepted / 4


async def test_older_conversations_go_first():
    limiter = Limiter()
    order = []
    for _ in range(50):
        ticket = await limiter.admit()
    limiter.refused(ticket, None)

    async def request(age):
        start_order.set(age)
        await limiter.admit()
        order.append(age)

    await asyncio.gather(*map(request, range(20, 0, -1)))
    assert order[-10:] == sorted(order[-10:])


def test_a_rate_limited_provider_loses_no_conversation(project, servers, model):
    window = deque()

    def limited(request):
        # This second is not scaled, because the limiter counts requests per second.
        while window and window[0] < time.monotonic() - 1:
            window.popleft()
        if len(window) >= 25:
            return api_error(429, "Rate limit reached", "rate_limit_exceeded", {"Retry-After": str(200 * MS)})
        window.append(time.monotonic())
        return ruling()

    model.judge = limited
    assert project.run(JUDGED, numbered(servers), repeat=60, concurrency=60).counts.passed == 60


def test_a_provider_that_refuses_everything_stops_the_run(project, servers, model, monkeypatch):
    monkeypatch.setattr(sending, "GIVE_UP_AFTER", 10 * MS)
    model.judge = lambda _: api_error(429, "Rate limit reached", "rate_limit_exceeded", {"Retry-After": str(100 * MS)})
    run = project.run(JUDGED, numbered(servers))
    assert (run.exit_code, run.stopped.kind) == (3, "quota")


def test_the_budget_holds_with_many_calls_in_flight(project, servers, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    run = project.run(JUDGED, numbered(servers), model=SONNET, repeat=200, concurrency=200, budget=0.2)
    assert len(model.requests) * 0.003 == pytest.approx(run.usage.cost)
    assert 0.1 < run.usage.cost <= 0.2
    assert (run.exit_code, run.stopped.kind, run.counts.failed, run.counts.total) == (3, "budget", 0, 200)


def test_a_model_with_no_price_refuses_a_budget(project, servers, model):
    with pytest.raises(GymError, match="no known price"):
        project.run(JUDGED, servers.webhook(), budget=1)


def test_validate_prices_a_run_as_a_range_and_unknown_is_not_free(project):
    def price(suite, *flags):
        return json.loads(project.cli("validate", project.write("suite.yaml", suite), "--json", *flags).stdout)["price"]

    persona = [{"intent": "Book", "criteria": ["Polite?"]}]
    once = price(persona, "--model", SONNET)
    tenfold = price(persona, "--model", SONNET, "--repeat", 10)
    assert 0 < once["low"] < once["high"] == pytest.approx(tenfold["high"] / 10)
    assert price(persona, "--model", "ollama:qwen3") == {"low": None, "high": None}
    assert price([{"messages": ["Hi"]}]) == {"low": 0, "high": 0}
