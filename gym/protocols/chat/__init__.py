"""Chat agents that take and give JSON or text: a webhook, a websocket, or OpenAI's API."""
