name: taskp
description: Install taskp, and run a skill with it.
inputs:
  skill:
    description: The skill to run. Without one, taskp is only installed.
    default: ""
  inputs:
    description: The skill's inputs, one NAME=VALUE on each line.
    default: ""
  approve:
    description: With true, approve the steps that need approval.
    default: "false"
  allow-stop:
    description: With true, a run that stops for an approval does not fail the job.
    default: "false"
outputs:
  run-id:
    description: The run's ID.
    value: ${{ steps.run.outputs.run-id }}
  status:
    description: success, failed, stopped or cancelled.
    value: ${{ steps.run.outputs.status }}
runs:
  using: composite
  steps:
    - name: Install taskp
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/taskp"
        "$RUNNER_TEMP/taskp/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        mkdir -p "$RUNNER_TEMP/taskp-bin"
        ln -sf "$RUNNER_TEMP/taskp/bin/taskp" "$RUNNER_TEMP/taskp-bin/taskp"
        echo "$RUNNER_TEMP/taskp-bin" >> "$GITHUB_PATH"
    - name: Run the skill
      id: run
      if: inputs.skill != ''
      shell: bash
      env:
        ACTION_SKILL: ${{ inputs.skill }}
        ACTION_INPUTS: ${{ inputs.inputs }}
        ACTION_APPROVE: ${{ inputs.approve }}
        ACTION_ALLOW_STOP: ${{ inputs.allow-stop }}
      run: |
        flags=(--no-input)
        while IFS= read -r line; do
          if [[ $line == *[![:space:]]* ]]; then flags+=("--set=${line%$'\r'}"); fi
        done <<< "$ACTION_INPUTS"
        if [[ $ACTION_APPROVE == true ]]; then flags+=(--yes); fi
        if [[ $ACTION_SKILL == -* ]]; then echo "skill must be a skill's name" >&2; exit 2; fi
        # One stream keeps each step's output inside its log group.
        code=0
        env -u ACTION_INPUTS taskp run "${flags[@]}" "$ACTION_SKILL" 2>&1 || code=$?
        if [[ $code == 5 && $ACTION_ALLOW_STOP == true ]]; then code=0; fi
        exit "$code"
