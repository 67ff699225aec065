import pytest

LACKS = {"dtmf", "hidden_tools"}


def agent(request):
    pytest.importorskip("livekit.agents")
    return {"url": "python:support.platforms.livekit_desk:Desk", "protocol": "livekit-agent"}
