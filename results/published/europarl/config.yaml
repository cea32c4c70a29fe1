# Trains on a copy of Europarl in the folder europarl/, in place of the official archive. docs/results.md says how it differs.
corpora:
  europarl-en-fr:
    folder: europarl
    train:
      - {source: europarl-1.en.bz2, target: europarl-1.fr.bz2}
      - {source: europarl-2.en.bz2, target: europarl-2.fr.bz2}
    dev: [{source: newstest2013.en, target: newstest2013.fr}]
    test: [{source: newstest2014-fren-src.en.sgm, target: newstest2014-fren-ref.fr.sgm}]
