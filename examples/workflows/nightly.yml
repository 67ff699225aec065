# Every scenario ten times each night. The runs are kept, and give each scenario the level
# that later nights are held to.
name: Nightly quality

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept-drop:
        description: "SCENARIO=REASON, to let a scenario do worse from now on. * matches anything"
      new-history:
        description: Why the history starts again. Whatever fails today is then a known failure

permissions:
  contents: read

concurrency:
  group: gym-nightly

jobs:
  gym:
    runs-on: ubuntu-latest
    environment: gym # holds the model key
    timeout-minutes: 70
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - id: history
        if: ${{ !inputs.new-history }}
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: gym-history/*/run.json
          key: gym-history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gym-history-

      # Starting again by itself would turn every regression so far into a known failure.
      - name: Check that the history is there
        env:
          FOUND: ${{ steps.history.outputs.cache-matched-key }}
          REASON: ${{ inputs.new-history }}
          NUMBER: ${{ github.run_number }}
        run: |
          if [[ -n "$FOUND" ]]; then
            exit 0
          elif [[ -n "$REASON" || "$NUMBER" == 1 ]]; then
            echo "::warning title=A new history::Whatever fails in this run is a known failure from now on."
            printf 'The history starts with this run:\n\n    %s\n\n' "$(tr '\r\n' '  ' <<<"${REASON:-It is the first.}")" >>"$GITHUB_STEP_SUMMARY"
          else
            lost="The cache no longer has the earlier nights, so nothing was run. Start this workflow by hand, with a reason in new-history."
            echo "::error title=The nightly history is lost::$lost"
            echo "**The nightly history is lost.** $lost" >>"$GITHUB_STEP_SUMMARY"
            exit 1
          fi

      - name: Install your agent
        run: pip install -r requirements.txt

      - id: gym
        uses: OWNER/REPO/.github/actions/gym@REF
        with:
          suite: personas
          agent: http://127.0.0.1:8000/chat
          start: uvicorn agent.app:app --port 8000
          model: anthropic:claude-haiku-5-5
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          repeat: 10
          out: gym-history
          baseline: ${{ steps.history.outputs.cache-matched-key && 'gym-history' || '' }}
          accept-drop: ${{ inputs.accept-drop }}
          budget: 20
          timeout: 3600

      # A red night is kept too: it is what shows when a scenario began to fail.
      # A night with no result is not, because it could not serve as a baseline.
      - name: Keep the history
        if: ${{ !cancelled() && (steps.gym.outputs.conversations-passed > 0 || steps.gym.outputs.conversations-failed > 0) }}
        uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: gym-history/*/run.json
          key: gym-history-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Show trends
        if: ${{ !cancelled() && steps.gym.outputs.run-id }}
        env:
          GYM: ${{ steps.gym.outputs.gym-path }}
        run: '"$GYM" history --out gym-history'
