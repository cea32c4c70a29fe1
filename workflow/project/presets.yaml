# What `aiayn init` writes into a project's config. It takes the last preset whose `pairs` the corpus reaches,
# and passes over one with `needs_gpu` if this machine has none. On a CPU, it times a few updates of one that is `timed`.
# docs/own-data.md says which have been tried.

toy:
  pairs: 0
  data: {vocab_size: 1500, max_pieces: 128}
  model: {N: 2, d_model: 64, d_ff: 128, h: 4, d_k: 16, d_v: 16, dropout: 0.1}
  train: {batch_tokens: 768, steps: 1000, warmup_steps: 250, lr_scale: 0.7, checkpoint_every: 50, average_last: 5}

small:
  pairs: 5000
  data: {vocab_size: 4000, max_pieces: 128}
  model: {N: 2, d_model: 128, d_ff: 256, h: 4, d_k: 32, d_v: 32, dropout: 0.1}
  train:
    batch_tokens: 1536
    steps: 4000
    warmup_steps: 900
    lr_scale: 1.5
    lr_decay: linear
    weight_decay: 0.1
    checkpoint_every: 125
    average_last: 5

medium: # As the medium suite's en-vi-base.
  pairs: 100000
  timed: true
  data: {vocab_size: 6000, max_pieces: 100}
  model: {N: 3, d_model: 256, d_ff: 512, h: 4, d_k: 64, d_v: 64, dropout: 0.05, norm: pre}
  train:
    batch_tokens: 3072
    steps: 10000
    warmup_steps: 800
    lr_scale: 1.1
    lr_decay: linear
    weight_decay: 0.1
    checkpoint_every: 250
    average_last: 3

medium-gpu: # As its en-vi-big.
  pairs: 100000
  needs_gpu: true
  data: {vocab_size: 6000, max_pieces: 100}
  model: {N: 6, d_model: 512, d_ff: 1024, h: 8, d_k: 64, d_v: 64, dropout: 0.3, norm: pre}
  train:
    batch_tokens: 8192
    steps: 20000
    warmup_steps: 2000
    lr_scale: 1.2
    lr_decay: linear
    weight_decay: 0.1
    checkpoint_every: 500
    average_last: 5

base: # The paper's.
  pairs: 1000000
  needs_gpu: true
  data: {vocab_size: 37000, max_pieces: 256}
  model: {N: 6, d_model: 512, d_ff: 2048, h: 8, d_k: 64, d_v: 64, dropout: 0.1}
  train: {batch_tokens: 25000, steps: 100000, warmup_steps: 4000, lr_scale: 1.0, checkpoint_every: 1500, average_last: 5}
