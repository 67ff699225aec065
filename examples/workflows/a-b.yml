# Two agents on one suite. The job fails only if B is worse than A by more than chance.
# A is called only for the scenarios that B fails, and the report shows the two conversations side by side.
name: A/B

on:
  workflow_dispatch:
    inputs:
      a:
        description: The current agent, as a URL or a name from gym.yaml
        required: true
      b:
        description: The candidate
        required: true

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    environment: gym # holds the model key
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - uses: OWNER/REPO/.github/actions/gym@REF
        with:
          name: B against A
          suite: personas
          agent: ${{ inputs.b }}
          baseline-agent: ${{ inputs.a }}
          repeat: 3
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          budget: 10
          timeout: 3300
