name: Conversation gym
description: Test a voice or chat agent with AI personas, scripted callers and an LLM judge.

inputs:
  # What to test
  suite:
    description: Suite files, folders of them, or names of shipped suites.
  personas:
    description: The scenarios themselves, as YAML or JSON, in place of a suite file.
  tags:
    description: Only scenarios with one of these tags.
  only:
    description: Only scenarios with these ids; * matches anything.
  repeat:
    description: Conversations per scenario.
  max-turns:
    description: The most turns that a persona takes.
  batch:
    description: A batch from gym.yaml, in place of a suite and an agent.
  shard:
    description: Run only part I of N, as in 2/4.
  merge:
    description: A folder of downloaded shards to report as one run, in place of a suite.
  same-agent:
    description: With merge, the shards called copies of one agent, though at different addresses.

  # Which agent
  agent:
    description: A URL, python:module:name, or a name from gym.yaml.
  protocol:
    description: How to talk to the agent, where the URL's scheme does not say.
  start:
    description: A command that launches the agent. It is stopped after the run.
  voice:
    description: Hold the calls as real-time audio. It installs the voice extra.
  server-url:
    description: The backend that authorises sessions with a hosted Layercode agent.
  layercode-agent-id:
    description: The hosted Layercode agent.
  layercode-api-key:
    description: Sets LAYERCODE_API_KEY.

  # Models and judging
  model:
    description: The model for personas and the judge, as provider:name.
  judge-model:
    description: Another model for the judge.
  openai-api-key:
    description: Sets OPENAI_API_KEY.
  anthropic-api-key:
    description: Sets ANTHROPIC_API_KEY.
  judge-criteria:
    description: Yes/no questions for every scenario, each on a line that starts with a dash. Prose is one criterion.
  judges:
    description: Criteria packs for every scenario.
  context:
    description: Files with the policy or knowledge base, for the judge to read.
  judge-enabled:
    description: With false, no criterion is judged. With true and no criteria, the helpfulness pack is.
  votes:
    description: Ask the judge this many times about each criterion, and take the majority.

  # Limits
  concurrency:
    description: Conversations at once.
  turn-timeout:
    description: Seconds that the agent has for one answer.
  timeout:
    description: Seconds for the whole run. What is unfinished by then is inconclusive.
  budget:
    description: US dollars that models may cost. What it stops is inconclusive.

  # The gate
  dry-run:
    description: Only validate and price the suite. Needs no agent and no key.
    default: "false"
  baseline:
    description: Runs, or a folder of them. Only what is worse than there fails the step.
  baseline-agent:
    description: A live agent, as a URL or a name from gym.yaml. Only what is worse than with it fails the step.
  accept-drop:
    description: Scenarios that may do worse than their baseline from now on, each on a line as SCENARIO=REASON.
  against:
    description: A git ref. The step fails if the suite is weaker than it was there.
  accept-weakening:
    description: The reason why the suite may get weaker, which the summary shows.
  fail-on-judge-failure:
    description: With false, failed conversations are a warning.
    default: "true"
  fail-on-inconclusive:
    description: With false, an inconclusive run is a warning.
    default: "true"

  # Results
  name:
    description: Names this use of the action in the summary, the comment and the artifact.
  comment:
    description: Keep one comment with the result on the pull request. Needs write access to pull requests.
    default: "false"
  github-token:
    description: The token that posts the comment.
    default: ${{ github.token }}
  upload-artifacts:
    description: Upload the run's folder, and keep it for 30 days.
    default: "true"
  store-audio:
    description: Keep each voice call as a stereo WAV, which the artifact then holds.
    default: "false"
  out:
    description: The folder that holds runs.
  junit:
    description: Also write a JUnit XML file here.
  logfire-token:
    description: Sets LOGFIRE_TOKEN, which sends a trace of each conversation to Logfire.

  # The environment
  working-directory:
    description: The folder with gym.yaml. Paths in other inputs start from here.
    default: .
  extras:
    description: Optional parts of the gym to install, such as livekit.
  install:
    description: What an in-process agent or a Python check imports, as the lines of a requirements file.

outputs:
  status:
    description: passed, failed, inconclusive, cancelled, error, or valid for a dry run.
    value: ${{ steps.run.outputs.status || 'error' }}
  run-id:
    description: The run's id.
    value: ${{ steps.run.outputs.run-id }}
  conversations-run:
    description: The number of conversations.
    value: ${{ steps.run.outputs.conversations-run || '0' }}
  conversations-passed:
    description: How many passed.
    value: ${{ steps.run.outputs.conversations-passed || '0' }}
  conversations-failed:
    description: How many failed.
    value: ${{ steps.run.outputs.conversations-failed || '0' }}
  conversations-inconclusive:
    description: How many were inconclusive.
    value: ${{ steps.run.outputs.conversations-inconclusive || '0' }}
  results-path:
    description: The run's folder, from the root of the workspace.
    value: ${{ steps.run.outputs.results-path }}
  report-url:
    description: Where to download the run's folder, with its report.html.
    value: ${{ steps.upload.outputs.artifact-url }}
  gym-path:
    description: The gym command that the action installed, for later steps.
    value: ${{ steps.run.outputs.gym-path }}

runs:
  using: composite
  steps:
    - id: install
      name: Install the gym
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GYM_EXTRAS: ${{ inputs.extras }} ${{ inputs.voice == 'true' && 'voice' || '' }}
        GYM_INSTALL: ${{ inputs.install }}
      run: bash "$GITHUB_ACTION_PATH/install.sh"

    # On a cancel the runner signals only the step's own process, hence the exec.
    - id: run
      name: Run the gym
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GYM_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        GYM_ACTION_INPUTS: ${{ toJSON(inputs) }}
        GYM_ACTION_JOB_INDEX: ${{ strategy.job-index }}
      run: exec "$GYM_ACTION_PYTHON" -P -m gym.action

    - id: upload
      name: Upload the run
      if: always() && steps.run.outputs.artifact-name != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.run.outputs.artifact-name }}
        path: ${{ steps.run.outputs.results-path }}
        retention-days: 30
        overwrite: true

    # A run that a newer push cancelled must not replace the newer run's comment.
    - id: comment
      name: Comment on the pull request
      if: always() && steps.run.outputs.comment-file != '' && steps.run.outputs.status != 'cancelled'
      shell: bash
      env:
        GYM_ACTION_PYTHON: ${{ steps.install.outputs.python }}
        GYM_ACTION_COMMENT: ${{ steps.run.outputs.comment-file }}
        GYM_ACTION_REPORT_URL: ${{ steps.upload.outputs.artifact-url }}
        GYM_ACTION_TOKEN: ${{ inputs.github-token }}
      run: exec "$GYM_ACTION_PYTHON" -P -m gym.action comment
