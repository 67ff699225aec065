"""The agent and the check behind the runs in conversations/."""


class Busy(Exception):
    status_code = 503


def reply(messages, variables):
    line = messages[-1]["content"]
    if line == "Two loaves, please":
        order = {"name": "place_order", "args": {"count": 2}, "result": {"order": 17}}
        return {"reply": "Two loaves are on order 17.", "tool_calls": [order]}
    if line == "Goodbye":
        return {"reply": "Goodbye!", "tool_calls": [], "end": True}
    if line == "Break the oven":
        raise RuntimeError("the oven is broken")
    if line == "Are you busy?":
        raise Busy("try later")
    return {"reply": "" if line == "Say nothing" else "We open at seven — à bientôt.", "tool_calls": []}


def stayed_brief(transcript):
    return len(transcript.turns) < 10
