name: Bakery
defaults:
  repeat: 2
scenarios:
  - id: order
    tags: [smoke]
    messages:
      - say: Two loaves, please
        expect:
          - contains: loaves
          - tool_called: {name: place_order, args: {count: 2}}
      - Goodbye
    checks:
      - {not_contains: PIN, severity: critical}
      - matches: 'order \d+'
      - not_matches: sorry
      - tool_not_called: refund
      - max_latency: 20
      - max_latency_p95: 20s
      - {max_words: 3, severity: advisory}
      - ends_call
      - python: bakery:stayed_brief
  - name: Asks for a refund
    messages: [I want a refund]
    checks:
      - contains: refunded
  - id: crash
    messages: [Break the oven]
    checks:
      - contains: oven
  - id: mute
    messages: [Say nothing]
  - id: voice-only
    messages: [Are you open?]
    checks:
      - max_dead_air: 3
  - id: busy
    messages: [Are you busy?]
  - id: persona
    background: You are Ada.
    intent: Ask for the opening hours.
    facts: {name: Ada}
    max_turns: 2
    criteria:
      - Did the agent give the opening hours?
      - {ask: "If the caller was rude, was the agent rude too?", expect: no, severity: critical}
