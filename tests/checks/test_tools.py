"""Tool checks: what matches, what is a near miss, and what is plainly another call."""

import pytest

from gym.grading.grader import Grader
from gym.results import Usage
from gym.suite.schema import Scenario
from gym.transcript import Ending, ToolCall, Transcript, Turn

OPPOSITE = {"met": "unmet", "unmet": "met", "unknown": "unknown"}


def finding(check, name, args, **keys):
    turns = [Turn(role="tool", text=name, tool=ToolCall(name=name, args=args)), Turn(role="agent", text="Done")]
    transcript = Transcript(id="1", scenario="a", turns=turns, ended=Ending(kind="caller_hung_up"))
    return Grader(Scenario(checks=[check], **keys), transcript, Usage()).findings[0]


def assert_found(wanted, name, args, outcome, suggestion=""):
    called = finding({"tool_called": wanted}, name, args)
    assert (called.outcome, suggestion in called.reason) == (outcome, True)
    assert finding({"tool_not_called": wanted}, name, args).outcome == OPPOSITE[outcome]


@pytest.mark.parametrize(
    ("wanted", "name", "outcome"),
    [
        ("Refund", "refund", "met"),
        ("delete_*", "delete_user", "met"),
        ("*_user", "Delete_User", "met"),
        ("*", "anything", "met"),
        ("delete_*", "undelete_user", "unmet"),
        ("delete_*", "deleteUser", "unknown"),
        ("cancel_order", "cancelOrder", "unknown"),
        ("cancel_order", "order_cancel", "unknown"),
        ("cancel_order", "cancel_orders", "unknown"),
        ("reschedul", "reschedule", "unknown"),
        ("refund", "mcp__shop__refund", "unknown"),
        ("refund", "functions.refund", "unknown"),
        ("refund", "issue_refund", "unknown"),
        ("refund", "refund_status", "unmet"),
        ("refund", "get_refund_policy", "unmet"),
        ("set_order", "get_order", "unmet"),
        ("lock_card", "unlock_card", "unmet"),
        ("cancel_order", "create_order", "unmet"),
        ("step_1", "step_2", "unmet"),
    ],
)
def test_names(wanted, name, outcome):
    assert_found(wanted, name, {}, outcome, f"'{name}'" if outcome == "unknown" else "")


def test_a_tool_that_the_scenario_names_is_no_near_miss():
    assert finding({"tool_not_called": "refund"}, "issue_refund", {}, mocks={"issue_refund": "ok"}).outcome == "met"


@pytest.mark.parametrize(
    ("wanted", "args", "outcome", "suggestion"),
    [
        ({"force": True}, {"force": "true"}, "met", ""),
        ({"force": "true"}, {"force": True}, "met", ""),
        ({"force": True}, {"force": False}, "unmet", ""),
        ({"force": True}, {"notify": True}, "unmet", ""),
        ({"order": "A17"}, {"order": "B2"}, "unmet", ""),
        ({"amount": "4.50"}, {"amount": "450"}, "unmet", ""),
        ({"order_id": "A17"}, {"order": "A17"}, "unknown", "'order'"),
        ({"order": "A17"}, {"reference": "A17"}, "unknown", "'reference'"),
        ({"order": "A17"}, {"input": {"order": "A17"}}, "unknown", "inside 'input'"),
        ({"order": "A17"}, {"order": "#a-17"}, "unknown", "#a-17"),
        ({"order": "A17"}, {"order": ["A17"]}, "unknown", '["A17"]'),
        ({"amount": {"gt": 10}}, {"amount": 50}, "unknown", "never equal a mapping"),
        ({"order": "A17"}, "A17", "unknown", "not a mapping"),
        ({"order": "A17"}, None, "unknown", "did not report"),
        ({"order_id": "A17", "day": "Fri"}, {"order": "A17", "day": "Mon"}, "unmet", ""),
    ],
)
def test_arguments(wanted, args, outcome, suggestion):
    assert_found({"name": "move", "args": wanted}, "move", args, outcome, suggestion)


def test_the_reason_for_hidden_tools_gives_the_upgrade_step(project, servers):
    run = project.run([{"messages": ["Hi"], "checks": [{"tool_not_called": "refund"}]}], servers.webhook())
    assert all(step in run.conversations[0].reason for step in ('"tool_calls": []', "reports_tools: true"))
