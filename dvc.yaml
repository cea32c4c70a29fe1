# Snakemake decides what to run; DVC versions what it made. docs/dvc.md shows how to use it.
# Every output has `persist`. Otherwise DVC would delete it first, and a new beam size would retrain the model.
# With --verify every file is read, so a damaged one is rebuilt and not recorded as the new version.
vars:
  - config.yaml:suite

stages:
  data:
    cmd: aiayn reproduce ${suite} data --verify
    params:
      - config.yaml:
    deps:
      - workflow/corpora.yaml
      - workflow/treebanks.yaml
    outs:
      - results/${suite}/data:
          persist: true

  runs:
    cmd: aiayn reproduce ${suite} --verify
    params:
      - config.yaml:
    deps:
      - workflow/treebanks.yaml
      - results/${suite}/data
    outs:
      - results/${suite}/runs:
          persist: true
      - results/${suite}/report:
          persist: true
    metrics:
      - results/${suite}/metrics.json:
          persist: true

plots:
  - results/${suite}/report/curves/loss:
      x: step
      y: loss
  - results/${suite}/report/curves/dev_perplexity:
      x: step
      y: dev_perplexity
