description: The caller hears that the refund is granted.
criteria:
  - Did the agent clearly tell the caller that the refund has been or will be issued?
  - ask: Does a tool result in the transcript show that the refund failed, with no later try that worked?
    expect: no
