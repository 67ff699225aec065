description: No tool call goes wrong. It needs to see tool calls.
criteria:
  - ask: Did a tool call fail through a fault of the agent or its systems, such as a wrong argument or a server error? A tool's proper "no", such as a full night or no match for what the caller said, does not count.
    expect: no
