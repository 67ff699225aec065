"""Text from agents and users stays text in JUnit, the job summary and workflow commands."""

from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from gym.action.step import MAX_SUMMARY
from gym.common import redaction
from gym.common.text import printable
from gym.reports.github.commands import Annotation, output_entries
from gym.reports.github.summary import bullets, run_page
from gym.reports.junit import to_junit

from support.github import Rendered, commands_in, read_outputs
from support.reports import run_of

PIECES = [*"\\`*_[]()<>|~&$#-+=:!.@% \n\r\x00\x1b\uffff😀a1", "::error::", "##[", "&amp;", "<b>", "%0A", "1. ", "---"]
awkward = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)


@given(awkward)
def test_any_text_stays_text(words):
    run, shown = run_of(["failed"], words), printable(words)
    table = Rendered(run_page(run, "", MAX_SUMMARY))
    assert table.rows[1][-1] == shown and len(table.rows) == 2
    listed = Rendered(bullets([words]))
    assert (listed.text.strip(), listed.tags) == (shown, {"ul", "li"})
    assert ElementTree.fromstring(to_junit(run)).find(".//failure").get("message") == shown.replace("\uffff", "\ufffd")
    [command] = commands_in(str(Annotation("error", words, [words, words], words, 3)))
    assert (command.message, command.properties) == (f"{shown}\n{shown}", {"title": shown, "file": shown, "line": "3"})
    assert read_outputs(output_entries({"first": words, "second": 2})) == {"first": words, "second": "2"}


@given(awkward)
def test_an_id_stays_text_in_the_summary(words):
    run = run_of(["failed"])
    run.scenarios[0] = run.scenarios[0].model_copy(update={"id": words})
    run.conversations[0].scenario = words
    assert Rendered(run_page(run, "", MAX_SUMMARY)).rows[1][1:] == [printable(words), "0 of 1", "Because."]


def test_text_cannot_make_a_ci_system_attach_a_file():
    assert b"[[ATTACHMENT|" not in to_junit(run_of(["failed"], "[[ATTACHMENT|.env]]"))


def test_nothing_in_a_summary_links_or_notifies():
    line = bullets(["@team #12 GH-3 https://x.example www.x.example me@x.example :tada:"])
    assert [part for part in ("@t", "#1", "GH-", "s://", "www.", "@x", ":tada") if part in line] == []


def test_a_secret_at_the_cut_is_hidden_whole():
    redaction.remember("sk-0123456789abcdefghij")
    run = run_of(["failed"], "x" * 485 + "sk-0123456789abcdefghij")
    assert "sk-0" not in run_page(run, "", MAX_SUMMARY) + to_junit(run).decode()
