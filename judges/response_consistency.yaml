description: The agent agrees with itself, and with what it was told.
criteria:
  - ask: Did the agent contradict its own earlier statement without acknowledging the change?
    expect: no
  - ask: Did the agent get a detail wrong when it repeated what the caller had given?
    expect: no
