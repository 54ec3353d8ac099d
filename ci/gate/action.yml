name: driftlock gate
description: >-
  Builds a change and its base, verifies the back ends against the reference, compares their performance,
  and uploads the reports. It is part of driftlock's archive, and uses the driftlock that came with it.

inputs:
  base:
    description: What to compare with. The default is the pull request's base, or the commit before the push.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || (!github.event.forced && github.event.before) || '' }}
  build:
    description: The command that builds a checkout. The default is CMake, into the folder build.
    default: ''
  modules:
    description: The modules that it leaves, one to a line. The default is those of driftlock_add_backend.
    default: ''
  verify-options:
    description: More options for driftlock verify.
    default: ''
  measure-options:
    description: Options that choose the workload of driftlock bench.
    default: ''
  budgets:
    description: How far figures may rise, as REGEX=10% or REGEX=AMOUNT, one to a line.
    default: ''
  history-branch:
    description: The branch that keeps the results of each push to the default branch. If it is empty, none are kept.
    default: driftlock-history
  upload-sarif:
    description: Set it to false in a repository without code scanning.
    default: 'true'
  name:
    description: Tells this job's reports from those of another job in the same workflow.
    default: driftlock

outputs:
  status:
    description: 0 if all was checked and held, 1 for a finding, 2 for bad input, and 3 if something was not checked.
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        BUILD: ${{ inputs.build }}
        MODULES: ${{ inputs.modules }}
        VERIFY: ${{ inputs.verify-options }}
        MEASURE: ${{ inputs.measure-options }}
        BUDGETS: ${{ inputs.budgets }}
        HISTORY: ${{ github.event_name == 'push' && github.ref_name == github.event.repository.default_branch && inputs.history-branch || '' }}
      run: |
        status=0
        "$GITHUB_ACTION_PATH/../../../bin/driftlock-gate" --base "$BASE" --build "$BUILD" --module "$MODULES" \
          --verify "$VERIFY" --measure "$MEASURE" --budget "$BUDGETS" --history "$HISTORY" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        [[ ! -f driftlock-reports/summary.md ]] || head -c 1000000 driftlock-reports/summary.md >>"$GITHUB_STEP_SUMMARY"
        exit "$status"
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: driftlock-reports
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && hashFiles('driftlock-reports/verify.sarif') != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: driftlock-reports/verify.sarif
        category: ${{ inputs.name }}
