description: The agent ends a call only when it is over.
criteria:
  - when: the agent is shown to have ended the call
    ask: Did it do so while the caller still wanted something that it had neither done, refused nor passed on? Giving up on a silent or abusive caller does not count.
    expect: no
  - when: the agent is shown to have ended the call
    ask: Did it first say goodbye, or say that the call was ending or being passed on?
