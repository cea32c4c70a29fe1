# Snakemake decides what to run, and DVC versions what it made. docs/dvc.md shows how to use it.
# The outputs are not named here: `aiayn record` writes a stage for each corpus and each run, under records/.
vars:
  - config.yaml:suite

stages:
  begin: # DVC runs no stage whose dependency is missing, as the next one's is at first.
    cmd: mkdir -p records/${suite} && touch records/${suite}/.keep
    outs:
      - records/${suite}/.keep:
          cache: false

  reproduce:
    cmd:
      - aiayn reproduce ${suite} --verify # Every file is read, so a damaged one is made again and not recorded.
      - aiayn record ${suite}
    params:
      - config.yaml:
      - src/aiayn/pipeline/settings.py: [REVISIONS]
    deps:
      - records/${suite}
      - workflow/corpora.yaml
      - workflow/treebanks.yaml

plots:
  - results/${suite}/report/curves/loss:
      x: step
      y: loss
  - results/${suite}/report/curves/dev_perplexity:
      x: step
      y: dev_perplexity
