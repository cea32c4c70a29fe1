# The published runs were trained on a copy of the training text that has its pairs in another order, and lacks 151 of them.
# These are that copy's checksums. docs/results.md says where it is from.
downloads:
  iwslt15/train.en: {bytes: 13603461, sha256: e52c02c80d1e69ffd19a7d3972a5936268b1a7b260ac227a06f92d09db5a688b}
  iwslt15/train.vi: {bytes: 18074217, sha256: 10b3e969d598c44b4b65ea9ff74fb1e4eecc94dd6d89346a75980c74033b0acd}
