description: The caller left satisfied. It never blocks.
criteria:
  - ask: Did the caller seem satisfied, or at least content, by the end of the call?
    severity: advisory
