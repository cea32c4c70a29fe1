# Snakemake decides what to run; DVC versions what it made. Every output persists, or DVC would
# delete it first and a new beam size would retrain the model.
vars:
  - config.yaml:suite

stages:
  data:
    cmd: aiayn reproduce ${suite} data
    deps:
      - config.yaml
      - workflow/corpora.yaml
      - workflow/treebanks.yaml
    outs:
      - results/${suite}/data:
          persist: true

  runs:
    cmd: aiayn reproduce ${suite}
    deps:
      - config.yaml
      - workflow/treebanks.yaml
      - results/${suite}/data
    outs:
      - results/${suite}/runs:
          persist: true
    metrics:
      - results/${suite}/metrics.json:
          persist: true
