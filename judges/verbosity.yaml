description: Turns are no longer than they need to be. It never blocks.
criteria:
  - ask: Was any of the agent's turns much longer than it needed to be?
    expect: no
    severity: advisory
