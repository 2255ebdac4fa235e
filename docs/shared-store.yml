name: Evaluate against the shared baseline
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: evaluate-${{ github.ref }}

jobs:
  evaluate:
    runs-on: ubuntu-latest
    env:
      AWS_REGION: eu-west-1
      AWS_ACCESS_KEY_ID: ${{ secrets.READER_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.READER_SECRET }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
    # Keep the writer's secrets in this environment, and allow it for main alone.
    environment: ${{ github.event_name == 'push' && 'baseline' || 'pull-requests' }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # Push the first baseline by hand.
      - run: evalstore pull origin baseline
      - name: Decide on the pull request
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: evalstore decide --at "$BASE" --max-cost 5 --summary "$GITHUB_STEP_SUMMARY"
      - name: Move the baseline
        if: github.event_name == 'push'
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.WRITER_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.WRITER_SECRET }}
        run: |
          evalstore run --as baseline --max-cost 5
          evalstore push origin baseline
