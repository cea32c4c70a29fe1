# yaml-language-server: $schema=workflow/config.schema.json

# The suite that bare `snakemake` and `dvc repro` run.
suite: demo

# ---- The paper's base model. Every suite and run below is a few overrides of this. ----

data: # 5.1 Training data
  tokenizer: null # lossless, moses or none. null is moses for the built-in corpora, as in the paper, and lossless for yours.
  vocab_size: 37000 # Byte-pair pieces, shared by source and target.
  vocab_sample: 5000000 # A larger corpus is sampled down to about this many pairs to learn them.
  max_pieces: 256 # Training pairs with a longer side are dropped,
  max_ratio: null # as are those where one side is over this many times as long as the other.

model: # 3 Model architecture
  architecture: transformer # Or one of its rivals: lstm, convs2s or bytenet. docs/paper.md says which settings each uses.
  N: 6 # Layers in each stack.
  d_model: 512
  d_ff: 2048
  h: 8
  d_k: 64
  d_v: 64
  positions: sinusoidal # Or learned, as in Table 3 (E). A parser may have `words`: see docs/paper.md.
  dropout: 0.1 # 5.4: P_drop, on sub-layer outputs and on embedding sums.
  attention_dropout: 0.0
  # Not in the paper
  norm: post # Or pre: the norm comes before each sub-layer, and once more after each stack.
  activation: relu # Or gelu or swish, in the feed-forward networks.
  scale_attention: true # false leaves out equation 1's division by sqrt(d_k).
  kernel: 3 # For convs2s and bytenet: how many positions a convolution reads.
  blocks: null # For convs2s: a list of [count, width, kernel]. null is [[N, d_model, kernel]].
  unfolding: 1.2 # For bytenet: the source is padded to this many times its length. A parser's default is 3.

train:
  # 5.1 Batching, 5.2 Schedule
  batch_tokens: 25000 # Target tokens in one update, not counting padding. The same on any machine.
  steps: 100000
  # 5.3 Optimizer: Adam, at the rate
  #   lr_scale * d_model^-0.5 * min(step^-0.5, step * warmup_steps^-1.5)
  beta1: 0.9
  beta2: 0.98
  epsilon: 1.0e-9
  warmup_steps: 4000
  lr_scale: 1.0
  # 5.4 Regularization
  label_smoothing: 0.1
  # 6.1 Averaging. The paper's ten minutes between checkpoints were 1,500 steps.
  checkpoint_every: 1500
  average_last: 5
  # Not in the paper
  lr_decay: inverse_sqrt # Or linear: from the same peak, down to zero at `steps`. A change to `steps` then trains anew.
  weight_decay: 0.0 # As in AdamW: each update shrinks every weight by this share of the learning rate.
  clip_norm: null # A gradient with a larger norm than this is scaled down to it.
  precision: auto # bf16 where the hardware has it natively, fp16 on a V100 or T4, else fp32. Or name one.
  seed: 1
  average_around: last # Or best: the average_last checkpoints around the best one on the dev set.
  best_by: perplexity # Or bleu, which is then measured at every checkpoint.
  patience: null # Training ends when this many checkpoints in a row bring no new best.
  init_from: null # Fine-tune: start from this run or model folder, with its vocabulary and shape.

search: # 6.1
  beam: 4
  alpha: 0.6 # A score is log-probability / ((5 + length) / 6)^alpha.
  max_extra_length: 50 # An output has at most this many pieces more than its input.
  precision: fp32 # Or, faster and slightly inexact: bf16, fp16, auto as above, or int8 on a CPU.
  n_best: 1 # With more, each sentence's best outputs and their scores are stored too.
  grid: null # As in {beam: [1, 4, 8], alpha: [0.6, 1.0]}: try each pair on the dev set, and use the best.

# ---- This machine. Nothing here makes a result stale. ----

machine:
  device: auto # Or cpu, cuda, or mps for Apple's GPU.
  micro_batch_tokens: null # Tokens in one forward pass; null picks what fits the GPU. Lower it to save memory.
  compile: null # Or true, or false. null compiles a large model's training with CUDA.
  varlen_attention: true # false keeps to masked attention, on the GPUs that have the variable-length kind.
  dev_bleu_every: null # Log a translator's greedy BLEU on the dev set every this many steps.
  save_minutes: 10 # The state that a stopped run resumes from is saved this often. A small one is saved sooner.
  gpus: 1 # For one training job, on each node. A local run uses fewer if the machine has fewer.
  nodes: 1 # For one training job, on a Slurm cluster.
  cpu_processes: 1 # Used instead of `gpus` when training on CPUs.
  threads: null # For one training or decoding job, on each node; null is 4 for each GPU, or up to 16 on CPUs.
  timeout_minutes: 10 # Training fails when one of its processes does not respond for this long.
  check_disk: true # Refuse to start work that will not fit on the disk.

# ---- Suites. A run's settings override its suite's, which override those above. ----
# No YAML anchors here: `dvc exp run -S` drops an edit to a shared value, or applies it to every run that shares it.

suites:
  paper:
    about: WMT14 English-German and English-French, and the WSJ treebank, at the paper's sizes.
    needs_gpu: true # Here `device: auto` means cuda.
    data_by_corpus:
      wmt14-en-fr: {vocab_size: 32000, max_ratio: 1.5}
      wsj: {vocab_size: 16000, max_pieces: 512}
      wsj-semi: {vocab_size: 32000, max_pieces: 512}
    studies: {table1: true, distance: true, length: true, scaling: true} # See docs/paper.md.
    runs:
      # Table 2
      en-de-base: {corpus: wmt14-en-de, machine: {dev_bleu_every: 5000}}
      en-de-big:
        corpus: wmt14-en-de
        model: {d_model: 1024, d_ff: 4096, h: 16, dropout: 0.3}
        train: {steps: 300000, checkpoint_every: 600, average_last: 20}
        machine: {gpus: 4}
      en-fr-base: {corpus: wmt14-en-fr}
      en-fr-big:
        corpus: wmt14-en-fr
        model: {d_model: 1024, d_ff: 4096, h: 16, dropout: 0.1}
        train: {steps: 300000, checkpoint_every: 600, average_last: 20}
        machine: {gpus: 4}
      # How much base's three seeds differ is the yardstick for every row of Table 3.
      en-de-seed2: {seed_of: en-de-base, train: {seed: 2}}
      en-de-seed3: {seed_of: en-de-base, train: {seed: 3}}
      # The rivals, at their own papers' sizes, on base's data and for as many tokens. The paper only quotes them, so
      # they are left to the target `rivals`.
      en-de-lstm:
        corpus: wmt14-en-de
        optional: true
        model: {architecture: lstm, N: 8, d_model: 1024, dropout: 0.3}
        train: {clip_norm: 5.0}
        machine: {dev_bleu_every: 5000}
      en-de-convs2s:
        corpus: wmt14-en-de
        optional: true
        model: {architecture: convs2s, blocks: [[10, 512, 3], [3, 768, 3], [2, 2048, 1]], dropout: 0.2}
        train: {clip_norm: 0.1}
        machine: {dev_bleu_every: 5000}
      en-de-bytenet:
        corpus: wmt14-en-de
        optional: true
        model: {architecture: bytenet, N: 30, d_model: 800}
        train: {clip_norm: 1.0}
        machine: {dev_bleu_every: 5000}
      # Table 3, in the paper's order. Its first and last rows are en-de-base and en-de-big, unaveraged.
      table3-a1: {corpus: wmt14-en-de, model: {h: 1, d_k: 512, d_v: 512}, train: {average_last: 1}}
      table3-a2: {corpus: wmt14-en-de, model: {h: 4, d_k: 128, d_v: 128}, train: {average_last: 1}}
      table3-a3: {corpus: wmt14-en-de, model: {h: 16, d_k: 32, d_v: 32}, train: {average_last: 1}}
      table3-a4: {corpus: wmt14-en-de, model: {h: 32, d_k: 16, d_v: 16}, train: {average_last: 1}}
      table3-b1: {corpus: wmt14-en-de, model: {d_k: 16}, train: {average_last: 1}}
      table3-b2: {corpus: wmt14-en-de, model: {d_k: 32}, train: {average_last: 1}}
      table3-c1: {corpus: wmt14-en-de, model: {N: 2}, train: {average_last: 1}}
      table3-c2: {corpus: wmt14-en-de, model: {N: 4}, train: {average_last: 1}}
      table3-c3: {corpus: wmt14-en-de, model: {N: 8}, train: {average_last: 1}}
      table3-c4: {corpus: wmt14-en-de, model: {d_model: 256, d_k: 32, d_v: 32}, train: {average_last: 1}}
      table3-c5: {corpus: wmt14-en-de, model: {d_model: 1024, d_k: 128, d_v: 128}, train: {average_last: 1}}
      table3-c6: {corpus: wmt14-en-de, model: {d_ff: 1024}, train: {average_last: 1}}
      table3-c7: {corpus: wmt14-en-de, model: {d_ff: 4096}, train: {average_last: 1}}
      table3-d1: {corpus: wmt14-en-de, model: {dropout: 0.0}, train: {average_last: 1}}
      table3-d2: {corpus: wmt14-en-de, model: {dropout: 0.2}, train: {average_last: 1}}
      table3-d3: {corpus: wmt14-en-de, train: {average_last: 1, label_smoothing: 0.0}}
      table3-d4: {corpus: wmt14-en-de, train: {average_last: 1, label_smoothing: 0.2}}
      table3-e1: {corpus: wmt14-en-de, model: {positions: learned}, train: {average_last: 1}}
      # Table 4 (6.3). The paper does not give the dropout and learning rate that it tuned; these are from its authors' code.
      parse-gold:
        corpus: wsj
        model: {N: 4, d_model: 1024, d_k: 128, d_v: 128, dropout: 0.2, attention_dropout: 0.2}
        # About 130 epochs. The warm-up is shortened to match, and the peak rate is the authors'.
        train: {steps: 16000, warmup_steps: 4000, lr_scale: 2.5, checkpoint_every: 400}
        search: {beam: 21, alpha: 0.3, max_extra_length: 300}
      parse-semi:
        corpus: wsj-semi
        model: {N: 4, d_model: 1024, d_k: 128, d_v: 128, dropout: 0.2, attention_dropout: 0.2}
        train: {warmup_steps: 16000, lr_scale: 5.0}
        search: {beam: 21, alpha: 0.3, max_extra_length: 300}

  europarl:
    about: Europarl English-French, two million of WMT14's sentence pairs, scored on the paper's test set.
    data: {vocab_size: 8000, max_pieces: 100, max_ratio: 1.5}
    model: {N: 3, d_model: 256, d_ff: 512, h: 4, dropout: 0.0, norm: pre}
    train:
      batch_tokens: 3072
      steps: 7600
      warmup_steps: 800
      lr_scale: 1.25
      lr_decay: linear
      weight_decay: 0.1
      checkpoint_every: 400
      average_last: 2
    search: {beam: 5, grid: {alpha: [1.0, 1.4, 1.8]}}
    runs:
      en-fr-base: {corpus: europarl-en-fr, machine: {dev_bleu_every: 2000}}
      # The target `rivals` builds these three. They have the same tokens, and about the same parameters and FLOPs.
      en-fr-transformer:
        corpus: europarl-en-fr
        optional: true
        seeds: 3
        model: {N: 2, d_model: 128, d_ff: 384, d_k: 32, d_v: 32}
        # Seed 1 is left to the search for each one's rate.
        train:
          {batch_tokens: 2048, steps: 3000, warmup_steps: 450, lr_scale: 2.4, clip_norm: 1.0, average_last: 1, seed: 2}
        search: {beam: 4, alpha: 1.0, grid: null}
      en-fr-lstm:
        like: en-fr-transformer
        optional: true
        model: {architecture: lstm}
        train: {lr_scale: 1.28}
      en-fr-convs2s:
        like: en-fr-transformer
        optional: true
        model: {architecture: convs2s, N: 4, d_model: 120}
        train: {lr_scale: 9.6}

  medium:
    about: TED talks from IWSLT15 English-Vietnamese, and GENIA's biomedical trees, with models that two cores can train.
    data: {vocab_size: 6000, max_pieces: 100}
    data_by_corpus:
      genia: {vocab_size: 2500, max_pieces: 512}
      genia-semi: {vocab_size: 2500, max_pieces: 512}
    model: {N: 3, d_model: 256, d_ff: 512, h: 4, dropout: 0.05, norm: pre}
    train:
      batch_tokens: 3072
      steps: 10000
      warmup_steps: 800
      lr_scale: 1.1
      lr_decay: linear
      weight_decay: 0.1
      checkpoint_every: 250
      average_last: 3
    search: {beam: 5, grid: {alpha: [0.6, 1.0, 1.4]}}
    runs:
      en-vi-base: {corpus: iwslt15-en-vi, machine: {dev_bleu_every: 2000}}
      en-vi-lstm: # With base's vocabulary and tokens, and about its parameters.
        like: en-vi-base
        model: {architecture: lstm, N: 2, d_model: 272, dropout: 0.1}
        train: {lr_scale: 1.6, clip_norm: 1.0}
      en-vi-big: # For a GPU. `make gpu-check` trains it too.
        corpus: iwslt15-en-vi
        optional: true # It is built only when a command names it.
        model: {N: 6, d_model: 512, d_ff: 1024, h: 8, dropout: 0.3}
        train: {batch_tokens: 8192, steps: 20000, warmup_steps: 2000, lr_scale: 1.2, checkpoint_every: 500, average_last: 5}
        machine: {dev_bleu_every: 2000}
      parse-gold:
        corpus: genia
        model: {d_model: 128, h: 2, dropout: 0.25, positions: words}
        train: {batch_tokens: 2048, steps: 20000, warmup_steps: 1000, lr_scale: 1.4, checkpoint_every: 500, average_last: 6}
        search: {beam: 12, alpha: 1.0, max_extra_length: 300, grid: null}
      parse-semi:
        corpus: genia-semi
        model: {d_model: 128, h: 2, dropout: 0.25, positions: words}
        train: {batch_tokens: 2048, steps: 20000, warmup_steps: 1000, lr_scale: 1.4, checkpoint_every: 500, average_last: 6}
        search: {beam: 12, alpha: 1.0, max_extra_length: 300, grid: null}

  small:
    about: Multi30k image captions, CRAFT's biomedical trees and scaled-down models.
    data: {vocab_size: 5000}
    data_by_corpus:
      multi30k-en-de-lowercased: {vocab_size: 6000}
      craft: {vocab_size: 8000, max_pieces: 160}
      craft-semi: {vocab_size: 8000, max_pieces: 160}
    model: {N: 2, d_model: 128, d_ff: 256, h: 4, d_k: 32, d_v: 32}
    train:
      batch_tokens: 1536
      steps: 2880
      warmup_steps: 900
      lr_scale: 1.35
      checkpoint_every: 120
    studies: {table1: true, distance: true, length: {seeds: 6}, scaling: {seeds: 6}}
    runs:
      en-de-base: {corpus: multi30k-en-de, machine: {dev_bleu_every: 360}}
      en-de-big:
        corpus: multi30k-en-de
        model: {N: 4, dropout: 0.25} # Deeper, not wider: the shape of Wu et al. (2021) for this corpus.
        train:
          {batch_tokens: 3072, steps: 10000, warmup_steps: 1500, lr_scale: 2.2, checkpoint_every: 125, average_last: 20}
      # The same shape on lower-cased text, to set beside their score. See docs/results.md.
      en-de-record:
        corpus: multi30k-en-de-lowercased
        model: {N: 4, dropout: 0.25}
        train:
          batch_tokens: 4096
          steps: 7500
          warmup_steps: 1200
          lr_scale: 2.0
          lr_decay: linear
          weight_decay: 0.05
          checkpoint_every: 125
          average_last: 10
        search: {beam: 5, grid: {alpha: [0.6, 1.0, 1.4, 1.8]}}
      en-fr-base: {corpus: multi30k-en-fr}
      en-fr-big:
        corpus: multi30k-en-fr
        model: {N: 4, dropout: 0.25}
        train:
          {batch_tokens: 3072, steps: 8000, warmup_steps: 1500, lr_scale: 1.7, checkpoint_every: 100, average_last: 20}
      # Base's other seeds are runs of their own, so that base alone stays quick. Table 2 quotes ensembles too.
      en-de-seed2: {seed_of: en-de-base, train: {seed: 2}}
      en-de-seed3: {seed_of: en-de-base, train: {seed: 3}}
      en-de-ensemble: {ensemble: [en-de-base, en-de-seed2, en-de-seed3]}
      # Base's model again, with the beam and the length penalty chosen on the dev set, as the paper chose its own.
      en-de-tuned-search: {like: en-de-base, search: {grid: {beam: [1, 4, 8], alpha: [0.6, 1.0, 1.4, 1.8]}}}
      # The rivals have base's vocabulary and tokens, and about its parameters. See docs/results.md for their tuning.
      en-de-lstm:
        corpus: multi30k-en-de
        seeds: 3
        model: {architecture: lstm, d_model: 120}
        train: {lr_scale: 0.95, clip_norm: 1.0}
        machine: {dev_bleu_every: 360}
      en-de-convs2s:
        corpus: multi30k-en-de
        seeds: 3
        model: {architecture: convs2s, N: 4, d_model: 108}
        train: {lr_scale: 1.72, clip_norm: 1.0}
        machine: {dev_bleu_every: 360}
      en-de-bytenet:
        corpus: multi30k-en-de
        seeds: 3
        model: {architecture: bytenet, N: 5, d_model: 100}
        train: {lr_scale: 3.31, clip_norm: 1.0}
        machine: {dev_bleu_every: 360}
      # The rows that the paper's claims rest on have three seeds.
      table3-a1: {corpus: multi30k-en-de, model: {h: 1, d_k: 128, d_v: 128}, train: {average_last: 1}, seeds: 3}
      table3-a2: {corpus: multi30k-en-de, model: {h: 2, d_k: 64, d_v: 64}, train: {average_last: 1}}
      table3-a3: {corpus: multi30k-en-de, model: {h: 8, d_k: 16, d_v: 16}, train: {average_last: 1}}
      table3-a4: {corpus: multi30k-en-de, model: {h: 16, d_k: 8, d_v: 8}, train: {average_last: 1}, seeds: 3}
      table3-b1: {corpus: multi30k-en-de, model: {d_k: 8}, train: {average_last: 1}, seeds: 3}
      table3-b2: {corpus: multi30k-en-de, model: {d_k: 16}, train: {average_last: 1}}
      table3-c1: {corpus: multi30k-en-de, model: {N: 1}, train: {average_last: 1}, seeds: 3}
      table3-c2: {corpus: multi30k-en-de, model: {N: 3}, train: {average_last: 1}}
      table3-c3: {corpus: multi30k-en-de, model: {N: 4}, train: {average_last: 1}}
      table3-c4: {corpus: multi30k-en-de, model: {d_model: 64, d_k: 16, d_v: 16}, train: {average_last: 1}}
      table3-c5: {corpus: multi30k-en-de, model: {d_model: 256, d_k: 64, d_v: 64}, train: {average_last: 1}, seeds: 3}
      table3-c6: {corpus: multi30k-en-de, model: {d_ff: 128}, train: {average_last: 1}}
      table3-c7: {corpus: multi30k-en-de, model: {d_ff: 512}, train: {average_last: 1}}
      table3-d1: {corpus: multi30k-en-de, model: {dropout: 0.0}, train: {average_last: 1}, seeds: 3}
      table3-d2: {corpus: multi30k-en-de, model: {dropout: 0.2}, train: {average_last: 1}}
      table3-d3: {corpus: multi30k-en-de, train: {average_last: 1, label_smoothing: 0.0}, seeds: 3}
      table3-d4: {corpus: multi30k-en-de, train: {average_last: 1, label_smoothing: 0.2}}
      table3-e1: {corpus: multi30k-en-de, model: {positions: learned}, train: {average_last: 1}, seeds: 3}
      parse-gold:
        corpus: craft
        model: {N: 3, d_ff: 512, h: 2, d_k: 64, d_v: 64, positions: words}
        train:
          {batch_tokens: 2048, steps: 13000, warmup_steps: 1000, lr_scale: 0.8, checkpoint_every: 500, average_last: 8}
        search: {alpha: 0.3, max_extra_length: 300}
      parse-semi:
        corpus: craft-semi
        model: {N: 3, d_ff: 512, h: 2, d_k: 64, d_v: 64, positions: words}
        train:
          {batch_tokens: 2048, steps: 13000, warmup_steps: 1000, lr_scale: 0.8, checkpoint_every: 500, average_last: 8}
        search: {alpha: 0.3, max_extra_length: 300}

  demo:
    about: Tiny models on sentences from a small grammar. They show that the pipeline works.
    data: {vocab_size: 1500}
    model: {N: 2, d_model: 64, d_ff: 128, h: 4, d_k: 16, d_v: 16, dropout: 0.0}
    train:
      batch_tokens: 768
      steps: 750
      warmup_steps: 250
      lr_scale: 0.7
      checkpoint_every: 50
      average_last: 3
    machine: {threads: 1} # Models this small finish sooner side by side than one after another.
    studies:
      optional: true # The target `studies` builds them.
      table1: {d: 128, longest: 1024}
      distance: {seeds: 1, steps: 150, distances: [3, 6, 24]}
      length: {seeds: 1, steps: 400, longest_trained: 10, lengths: [5, 10, 12, 15, 20]}
      scaling: {seeds: 1, steps: 250, d_k: [16, 64]}
    runs:
      en-de-base: {corpus: demo-en-de, machine: {dev_bleu_every: 125}}
      en-de-big:
        corpus: demo-en-de
        model: {d_model: 96, d_ff: 192, h: 6}
        train: {steps: 600, warmup_steps: 200, lr_scale: 0.6, checkpoint_every: 40, average_last: 5}
      en-de-lstm: # The target `rivals` builds these three.
        corpus: demo-en-de
        optional: true
        model: {architecture: lstm, d_model: 56}
        train: {lr_scale: 1.5, clip_norm: 1.0}
        machine: {dev_bleu_every: 125}
      en-de-convs2s:
        corpus: demo-en-de
        optional: true
        model: {architecture: convs2s, N: 3, d_model: 56}
        train: {lr_scale: 1.5, clip_norm: 1.0}
        machine: {dev_bleu_every: 125}
      en-de-bytenet:
        corpus: demo-en-de
        optional: true
        model: {architecture: bytenet, N: 4, d_model: 80}
        train: {steps: 1500, lr_scale: 2.0, clip_norm: 1.0} # Without attention, it needs longer for word order.
        machine: {dev_bleu_every: 125}
      table3-c1: {corpus: demo-en-de, model: {N: 1}, train: {average_last: 1}}
      parse-gold:
        corpus: demo-trees
        model: {N: 1, h: 1, d_k: 64, d_v: 64, positions: words}
        train: {steps: 300, warmup_steps: 100, lr_scale: 0.4, checkpoint_every: 20}
        search: {alpha: 0.3, max_extra_length: 300}
      parse-semi:
        corpus: demo-trees-semi
        model: {N: 1, h: 1, d_k: 64, d_v: 64, positions: words}
        train: {steps: 300, warmup_steps: 100, lr_scale: 0.4, checkpoint_every: 20}
        search: {alpha: 0.3, max_extra_length: 300}
