# Copy to .github/workflows/. The limits are under [gate] in seta.toml.
name: robustness
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # It must install SETA Dash and your models' libraries.
      - run: pip install -r requirements.txt
      - run: seta run pipeline.py --limit 60 --no-stratify --name candidate
      # Made once, by: seta export release --handover baselines/release.seta --strip
      - run: seta gate candidate --baseline baselines/release.seta --junit out/gate.xml
      - if: ${{ !cancelled() }}
        run: |
          seta compare baselines/release.seta candidate --markdown >> "$GITHUB_STEP_SUMMARY"
          seta export candidate --html out/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: robustness
          path: out
