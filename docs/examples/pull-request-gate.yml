# Copy to .github/workflows/. Gates a pull request on its base commit, and posts the summary.
name: SQL agent

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  evaluate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The base commit is evaluated too.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the agent and sql-agent-pipeline
        run: pip install -r requirements.txt
      - name: Evaluate
        run: sql-agent-pipeline run --baseline "git:$BASE" --report-dir reports
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('reports/*/report.md') != '' }}
        continue-on-error: true # A pull request from a fork may not comment.
        run: |
          cat reports/*/report.md |
            gh pr comment "$NUMBER" --body-file - --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sql-agent-reports
          path: reports
