"""layercode-gym's own client, against the backend and websocket that the arguments name."""

import asyncio
import sys
from dataclasses import replace

from layercode_gym import LayercodeClient, Settings, UserSimulator

from support.timing import MS

server, socket, *lines = sys.argv[1:]
settings = replace(Settings.load(), server_url=server, websocket_url=socket, agent_id="ag-1", store_audio=False)
simulator = UserSimulator.from_text(lines, send_as_text=True)
asyncio.run(LayercodeClient(simulator, settings, playback_ack_delay=0, assistant_idle_timeout=500 * MS).run())
