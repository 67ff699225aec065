description: The caller was understood, and left with what they came for or a way to get it.
criteria:
  - Did the agent respond to what the caller actually asked?
  - Was the caller left with what they asked for, or else with a clear reason or next step?
  - ask: Did the agent ask for something that the caller had already given, other than to confirm it?
    expect: no
