from itertools import groupby

import pytest

from support.platforms.layercode_cloud import KEY, WEBHOOK
from support.platforms.layercode_voice import SpeakingCloud
from support.project import dialogue, transcript_of
from support.servers import wait_until

PLAYED = "trigger.response.audio.replay_finished"


@pytest.fixture
def cloud(servers):
    return SpeakingCloud(servers)


def sent(cloud):
    return [kind for kind, _ in groupby(frame.get("event", frame["type"]) for frame in cloud.frames)]


def test_playback_is_confirmed_and_the_line_announced(project, cloud):
    agent = cloud.agent | {"point_webhook_at": "https://preview.example/api/agent", "secret": KEY}
    run = project.run([{"messages": ["Hi"], "variables": {"client_data": [{"page": "cart"}]}}], agent)
    assert run.status == "passed" and not transcript_of(run).speech_recognised
    line = transcript_of(run).turns[1]
    assert (line.heard, line.misheard) == ("Hi", False)
    told = [kind for kind in sent(cloud) if kind != "client.audio"]
    assert told == ["client.ready", PLAYED, "client.response.data", "vad_start", "vad_end", PLAYED]
    assert cloud.webhooks == [WEBHOOK, agent["point_webhook_at"], WEBHOOK]
    wait_until(lambda: not cloud.open_sockets)


def test_push_to_talk_sends_sound_only_while_the_button_is_down(project, cloud):
    cloud.trigger = "push_to_talk"
    assert dialogue(project.run([{"messages": ["Hi"]}], cloud.agent))[-1] == ("agent", "You said: Hi")
    assert sent(cloud) == ["client.ready", PLAYED, "trigger.turn.start", "client.audio", "trigger.turn.end", PLAYED]
