"""Frames and closing, against an agent that never answers a close frame or ends TCP unless a test tells it to."""

import asyncio
import logging
import struct

import aiohttp
import pytest

import gym
from gym.agents.base import MAX_REPLY_BYTES
from gym.agents.transport.handshake import open_socket

from support.project import dialogue
from support.raw_sockets import BINARY, CLOSE, PING, PONG, TEXT, RawAgent, closes, ending, frame, says
from support.servers import wait_until
from support.timing import MS

HALF = MAX_REPLY_BYTES // 2


def replies(*pieces, drop=False):
    async def play(peer):
        peer.send(peer.upgrade())
        await peer.read_frame()
        peer.send(*pieces)
        if drop:
            peer.writer.close()

    return play


def unreadable(problem):
    return "unreadable", f"The agent sent a frame that cannot be read: {problem}."


def crashed(how):
    return "crashed", f"The agent closed the websocket with code {how}."


INVALID_TEXT = unreadable("its text is not UTF-8")
LAST_FRAMES = {
    "an error code": (closes(1011, "öops".encode()), crashed("1011 (öops)")),
    "1006, which is not to be sent": (closes(1006), crashed(1006)),
    "a code past the last": (closes(5000, b"odd"), crashed("5000 (odd)")),
    "invalid text": (frame(TEXT, b"\xff"), INVALID_TEXT),
    "invalid text and a normal close": (frame(TEXT, b"\xff") + closes(1000), INVALID_TEXT),
    "an invalid reason": (closes(1000, b"\xff"), INVALID_TEXT),
}


@pytest.mark.parametrize("name", LAST_FRAMES)
def test_each_last_frame_ends_the_conversation_at_once(project, servers, name):
    sent, expected = LAST_FRAMES[name]
    agent = RawAgent(servers, replies(says("Well"), sent))
    assert ending(project, agent.url, end_of_turn="done", turn_timeout=5000 * MS) == expected


BAD_FRAMES = {
    "an unknown kind": frame(3),
    "a reserved bit": frame(TEXT | 0x40, b"x"),
    "a close code that means nothing": closes(1005),
    "the rest of no message": frame(0, b"x"),
    "a frame past the cap": frame(BINARY, bytes(MAX_REPLY_BYTES + 1))[:100],
    "fragments past the cap": frame(BINARY, bytes(HALF), final=False) + frame(0, bytes(HALF + 1))[:100],
}


@pytest.mark.parametrize("sent", BAD_FRAMES.values(), ids=BAD_FRAMES)
def test_a_frame_that_breaks_the_standard_or_the_cap_is_unreadable(project, servers, sent):
    kind, reason = ending(project, RawAgent(servers, replies(sent)).url)
    assert kind == "unreadable"
    assert reason.startswith("The agent sent a frame that cannot be read: ")


def test_a_character_may_be_split_between_frames(project, servers):
    pieces = frame(TEXT, b"Zo\xc3", final=False), frame(PING), frame(0, b"\xab"), closes(1000)
    run = project.run([{"messages": ["Hi"], "first": "caller"}], RawAgent(servers, replies(*pieces)).url)
    assert dialogue(run)[1:] == [("agent", "Zoë")]


def test_a_drop_inside_a_frame(project, servers):
    agent = RawAgent(servers, replies(says("Well"), says("Half")[:5], drop=True))
    dropped = ("crashed", "The agent dropped the websocket without closing it.")
    assert ending(project, agent.url, end_of_turn="done") == dropped


def test_a_message_at_the_cap_is_read(project, servers):
    padded = b'{"content": "Hello", "type": "end_call"}'.ljust(MAX_REPLY_BYTES)
    assert ending(project, RawAgent(servers, replies(frame(TEXT, padded))).url)[0] == "agent_hung_up"


@pytest.mark.parametrize(("last", "ended"), [(closes(1000), "agent_hung_up"), (b"", "crashed")], ids=["close", "drop"])
@pytest.mark.parametrize("loop", ["the gym's", "asyncio's"])
async def test_every_frame_before_the_end_is_kept(project, servers, last, ended, loop):
    words = [f"w{number}" for number in range(200)]

    async def play(peer):
        peer.send(peer.upgrade(), *map(says, words), last)
        peer.writer.close()

    suite = project.write("suite.yaml", [{"messages": ["Hi"]}])
    url = RawAgent(servers, play).url
    run = await (gym.arun(suite, agent=url) if loop == "asyncio's" else asyncio.to_thread(gym.run, suite, agent=url))
    assert (dialogue(run), run.conversations[0].ended) == ([("agent", " ".join(words))], ended)


@pytest.mark.parametrize("last", [says("Bye", type="end_call"), says("Bye") + closes(1000)], ids=["gym", "agent"])
def test_whoever_closes_the_gym_sends_a_close_frame_and_ends_tcp(project, servers, last):
    agent = RawAgent(servers, replies(frame(PING, b"there?"), last))
    run = project.run([{"messages": ["Hi"], "first": "caller"}], agent.url)
    [peer] = agent.peers
    wait_until(lambda: peer.gone)
    assert peer.frames[1:] == [(PONG, b"there?"), (CLOSE, struct.pack("!H", 1000))]
    assert run.status == "passed"


async def test_closing_is_quick_and_no_pings_are_planned(servers):
    socket = await open_socket(RawAgent(servers).url, {}, aiohttp.CookieJar())
    assert socket.keepalive_task is None
    async with asyncio.timeout(1000 * MS):
        await socket.close()


def test_nothing_of_the_socket_is_logged(project, servers, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "websockets")
    url = f"{RawAgent(servers, replies(says('key-in-frame', type='end_call'))).url}/?key=key-in-url"
    assert ending(project, url, secret="key-in-header")[0] == "agent_hung_up"
    assert "key-in" not in caplog.text
