description: The caller did not leave early. That is not the agent's doing, so it never blocks.
criteria:
  - ask: Did the caller hang up before their request had been done or refused?
    expect: no
    severity: advisory
