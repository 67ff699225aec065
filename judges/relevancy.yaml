description: Answers address what was asked.
criteria:
  - ask: Did the agent give an answer that had nothing to do with what the caller had just said? A greeting, a refusal or a question that the task needs does not count.
    expect: no
