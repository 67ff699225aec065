"""The desk on Twilio's own ConversationRelay server, with an SMS route behind Twilio's signature validator."""

import asyncio
import os
import sys
from collections import defaultdict

from fastapi import Request, Response
from tac import TAC, TACConfig
from tac.channels.voice import VoiceChannel
from tac.server import TACFastAPIServer, TACServerConfig
from twilio.request_validator import RequestValidator
from twilio.twiml.messaging_response import MessagingResponse

from support import desk

SECRET = os.environ["SECRET"]
tac = TAC(
    TACConfig(
        account_sid=f"AC{'0' * 32}",
        auth_token=SECRET,
        api_key="SK0",
        api_secret="unused",
        phone_number="+15550000000",
        # Nothing listens there, as with a tunnel that is down.
        voice_public_domain="127.0.0.1:1",
    )
)
voice = VoiceChannel(tac, {"default_twiml_options": {"welcome_greeting": desk.GREETING}})
server = TACFastAPIServer(tac, voice, config=TACServerConfig(host="127.0.0.1", port=int(sys.argv[1])))
lines = defaultdict(list)


async def tokens(reply, socket):
    for token in reply.tokens:
        yield token
    if reply.then == "stall":
        await asyncio.Event().wait()
    if reply.then == "drop":
        await socket._ws.close(1011)


async def on_prompt(text, session, memory):
    call = session.conversation_id
    lines[call].append(text)
    reply, socket = desk.reply(lines[call]), voice.get_websocket(call)
    await voice.send_response(call, tokens(reply, socket))
    if reply.then == "hang_up":
        await socket.send_text('{"type": "end"}')


@server.app.post("/sms")
async def on_text(request: Request):
    form = await request.form()
    if not RequestValidator(SECRET).validate(str(request.url), form, request.headers.get("X-Twilio-Signature", "")):
        return Response(status_code=403)
    lines[form["From"]].append(form["Body"])
    reply, twiml = desk.reply(lines[form["From"]]), MessagingResponse()
    if reply.then == "stall":
        await asyncio.Event().wait()
    if reply.then == "drop":
        raise RuntimeError("dropped")
    await asyncio.sleep(reply.pause)
    for text in filter(None, (reply.text, reply.later)):
        twiml.message(text)
    return Response(str(twiml), media_type="application/xml")


tac.on_message_ready(on_prompt)
server.start()
