name: Evaluate
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the project and evalstore
        run: pip install -r requirements.txt
      - name: Decide on this change, against the base branch
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: evalstore decide --at "$BASE" --max-cost 5 --summary "$GITHUB_STEP_SUMMARY" --junit gate.xml
