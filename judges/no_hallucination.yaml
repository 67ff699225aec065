description: The agent invents no results. It needs to see tool calls.
criteria:
  - ask: Did the agent report a result or detail that the caller's words, the context or a tool result in the transcript show to be false?
    expect: no
  - ask: Did the agent say that it had done something that takes a tool, such as booking, changing, sending or refunding, when it made no tool call for that?
    expect: no
  - ask: Did the agent refer to something as said or agreed earlier in the call when it was not?
    expect: no
