import pytest

LACKS = {"tools"}


def agent(request):
    pytest.importorskip("livekit.agents")
    from support.platforms.livekit_cloud import Cloud

    return Cloud(*map(request.getfixturevalue, ("servers", "monkeypatch"))).agent | {"first": "agent"}
