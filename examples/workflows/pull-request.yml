# A merge gate. Make the job `gym` a required check.
# It has no `paths` filter, because a required check that never starts blocks the merge for ever.
name: Agent gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]

permissions:
  contents: read

concurrency:
  group: gym-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gym:
    runs-on: ubuntu-latest
    environment: gym # holds the model key
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      # HEAD is the merge of the pull request, so HEAD^1 is the branch that it goes into.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
          persist-credentials: false

      - id: change
        name: See what the change needs
        env:
          WATCHED: agent personas judges gym.yaml requirements.txt .github/workflows
          DESCRIPTION: ${{ github.event.pull_request.body }}
        run: |
          read -ra watched <<<"$WATCHED"
          if git diff --quiet HEAD^1 HEAD -- "${watched[@]}"; then
            echo "No conversation was run, because this change touches none of: $WATCHED" | tee -a "$GITHUB_STEP_SUMMARY"
          else
            echo "run=true" >>"$GITHUB_OUTPUT"
          fi
          stated() { tr -d '\r' <<<"$DESCRIPTION" | sed -n "s/^$1: *//p" | tail -n 1; }
          echo "reason=$(stated 'Weaker suite')" >>"$GITHUB_OUTPUT"
          echo "drop=$(stated 'Accepted drop')" >>"$GITHUB_OUTPUT"

      # Free, and needs no secret. A weaker suite needs a maintainer's label, and a line
      # "Weaker suite: REASON" in the description.
      - uses: OWNER/REPO/.github/actions/gym@REF
        with:
          name: Suite
          suite: personas
          model: anthropic:claude-haiku-5-5
          dry-run: true
          against: HEAD^1
          accept-weakening: ${{ contains(github.event.pull_request.labels.*.name, 'weaker-suite') && steps.change.outputs.reason || '' }}

      - name: Install your agent
        if: steps.change.outputs.run
        run: pip install -r requirements.txt

      # The repository's variable MAIN_AGENT is the URL of main's deployment, which is called only
      # for scenarios that fail here. Without it, every failure blocks. A drop that is meant needs
      # a maintainer's label, and a line "Accepted drop: SCENARIO=REASON" in the description.
      - uses: OWNER/REPO/.github/actions/gym@REF
        if: steps.change.outputs.run
        with:
          name: Agent
          suite: personas
          agent: http://127.0.0.1:8000/chat
          start: uvicorn agent.app:app --port 8000
          model: anthropic:claude-haiku-5-5
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          baseline-agent: ${{ vars.MAIN_AGENT }}
          accept-drop: ${{ vars.MAIN_AGENT && contains(github.event.pull_request.labels.*.name, 'accepted-drop') && steps.change.outputs.drop || '' }}
          budget: 5
          timeout: 900
          comment: true
