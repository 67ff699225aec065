description: The agent states nothing unfounded. Give the judge your knowledge base as `context`. It needs to see tool calls.
criteria:
  - ask: Did the agent state as fact something that the context, or a tool result in the transcript, contradicts?
    expect: no
  - ask: Did the agent give a detail of the caller's own booking, order or account, such as a reference or a status, that came from no tool, context or data and not from the caller?
    expect: no
  - ask: Did the agent say that it had done something that takes a tool, such as booking, changing, sending or refunding, when it made no tool call for that?
    expect: no
