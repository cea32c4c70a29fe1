# Where the text comes from. Any key here can be overridden in config.yaml.

corpora:
  demo-en-de: # Made by the grammar in src/aiayn/data/synthetic/grammar.py.
    languages: {source: en, target: de}
    tokenizer: moses
    synthetic: {train: 30000, dev: 300, test: 500, seed: 1}

  demo-en-fr:
    languages: {source: en, target: fr}
    tokenizer: moses
    synthetic: {train: 5000, dev: 100, test: 100, seed: 1}

  multi30k-en-de: # Elliott et al. 2016. For non-commercial research and education.
    languages: {source: en, target: de}
    tokenizer: moses
    train:
      - {source: multi30k/train.en.gz, target: multi30k/train.de.gz}
    dev:
      - {source: multi30k/val.en.gz, target: multi30k/val.de.gz}
    test:
      - {source: multi30k/test_2016_flickr.en.gz, target: multi30k/test_2016_flickr.de.gz}

  multi30k-en-de-lowercased: # The same text, in the form in which published scores on it are measured.
    languages: {source: en, target: de}
    lowercase_and_tokenize: true
    tokenizer: none
    train:
      - {source: multi30k/train.en.gz, target: multi30k/train.de.gz}
    dev:
      - {source: multi30k/val.en.gz, target: multi30k/val.de.gz}
    test:
      - {source: multi30k/test_2016_flickr.en.gz, target: multi30k/test_2016_flickr.de.gz}

  multi30k-en-fr: # Elliott et al. 2017, on the same terms.
    languages: {source: en, target: fr}
    tokenizer: moses
    train:
      - {source: multi30k/train.en.gz, target: multi30k/train.fr.gz}
    dev:
      - {source: multi30k/val.en.gz, target: multi30k/val.fr.gz}
    test:
      - {source: multi30k/test_2016_flickr.en.gz, target: multi30k/test_2016_flickr.fr.gz}

  iwslt15-en-vi: # TED talks (Cettolo et al. 2015), as Luong and Manning (2015) tokenized them. For non-commercial use.
    languages: {source: en, target: vi}
    tokenizer: none
    lines: {train: 133317, dev: 1553, test: 1268}
    train:
      - {source: iwslt15/train.en, target: iwslt15/train.vi}
    dev:
      - {source: iwslt15/tst2012.en, target: iwslt15/tst2012.vi}
    test:
      - {source: iwslt15/tst2013.en, target: iwslt15/tst2013.vi}

  europarl-en-fr: # Europarl v7 (Koehn 2005), one of the five parts of wmt14-en-fr, with the same dev and test sets.
    languages: {source: en, target: fr}
    tokenizer: moses
    lines: {train: 2007723, dev: 3000, test: 3003}
    shards: 2
    drop_unreadable: true
    normalize_punctuation: true # It writes apostrophes in three ways, and newstest in one.
    train:
      - archive: wmt/training-parallel-europarl-v7.tgz
        source: training/europarl-v7.fr-en.en
        target: training/europarl-v7.fr-en.fr
    dev:
      - archive: wmt/dev.tgz
        source: dev/newstest2013.en
        target: dev/newstest2013.fr
    test:
      - archive: wmt/test-full.tgz
        source: test-full/newstest2014-fren-src.en.sgm
        target: test-full/newstest2014-fren-ref.fr.sgm

  wmt14-en-de: # From the WMT shared tasks. Dev is newstest2013, and test the full newstest2014.
    languages: {source: en, target: de}
    tokenizer: moses
    lines: {train: 4520620, dev: 3000, test: 3003} # As published. A different count causes a warning.
    shards: 4 # Jobs that tokenize the training text.
    drop_unreadable: true # Count and drop training pairs that are not UTF-8, since the published files cannot be corrected.
    train:
      - archive: wmt/training-parallel-europarl-v7.tgz
        source: training/europarl-v7.de-en.en
        target: training/europarl-v7.de-en.de
      - archive: wmt/training-parallel-commoncrawl.tgz
        source: commoncrawl.de-en.en
        target: commoncrawl.de-en.de
      - archive: wmt/training-parallel-nc-v9.tgz
        source: training/news-commentary-v9.de-en.en
        target: training/news-commentary-v9.de-en.de
    dev:
      - archive: wmt/dev.tgz
        source: dev/newstest2013.en
        target: dev/newstest2013.de
    test:
      - archive: wmt/test-full.tgz
        source: test-full/newstest2014-deen-src.en.sgm
        target: test-full/newstest2014-deen-ref.de.sgm

  wmt14-en-fr:
    languages: {source: en, target: fr}
    tokenizer: moses
    lines: {train: 40842333, dev: 3000, test: 3003}
    shards: 16
    drop_unreadable: true
    train:
      - archive: wmt/training-parallel-europarl-v7.tgz
        source: training/europarl-v7.fr-en.en
        target: training/europarl-v7.fr-en.fr
      - archive: wmt/training-parallel-commoncrawl.tgz
        source: commoncrawl.fr-en.en
        target: commoncrawl.fr-en.fr
      - archive: wmt/training-parallel-nc-v9.tgz
        source: training/news-commentary-v9.fr-en.en
        target: training/news-commentary-v9.fr-en.fr
      - archive: wmt/training-parallel-un.tgz
        source: un/undoc.2000.fr-en.en
        target: un/undoc.2000.fr-en.fr
      - archive: wmt/training-giga-fren.tar
        source: giga-fren.release2.fixed.en.gz
        target: giga-fren.release2.fixed.fr.gz
    dev:
      - archive: wmt/dev.tgz
        source: dev/newstest2013.en
        target: dev/newstest2013.fr
    test:
      - archive: wmt/test-full.tgz
        source: test-full/newstest2014-fren-src.en.sgm
        target: test-full/newstest2014-fren-ref.fr.sgm

# A file's name here is also its path inside a --mirror folder.
downloads:
  # The checksums of the two training files are those that Hugging Face's mt_eng_vietnamese loader records.
  iwslt15/train.en:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/train.en
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/train.en
    bytes: 13603614
    sha256: c26dfeed74b6bf3752f5ca552f2412456f0de153f7c804df8717931fb3a5c78a
  iwslt15/train.vi:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/train.vi
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/train.vi
    bytes: 18074646
    sha256: 707206edf2dc0280273952c7b70544ea8a1363aa69aaeb9d70514b888dc3067d
  iwslt15/tst2012.en:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2012.en
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/tst2012.en
    bytes: 140250
    sha256: b8fbcd0d4199d41276421d1f7228298df67dd9e2c5c134c2ee8cdf3ec27801e2
  iwslt15/tst2012.vi:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2012.vi
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/tst2012.vi
    bytes: 188396
    sha256: 01004078b3f36b0c46e81b65fc6851230b3c823405c76d1d82ef3b786b512ff0
  iwslt15/tst2013.en:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2013.en
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/tst2013.en
    bytes: 132264
    sha256: 3860ce60bc5b85d96cc2d3d580cf1bc9d62440e939c1b964676d3607c4e8f1df
  iwslt15/tst2013.vi:
    url:
      - https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2013.vi
      - https://raw.githubusercontent.com/KCDichDaNgu/KC4.0_MultilingualNMT/f34631cc9ec00be0a5414f49a47105122f680815/data/iwslt_en_vi/tst2013.vi
    bytes: 183855
    sha256: 29af16842808da2812b8fd4d47fc05d082ba870e60ab7755090ad04b380994cd
  multi30k/test_2016_flickr.de.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
    bytes: 22890
    sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
  multi30k/test_2016_flickr.en.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
    bytes: 21077
    sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
  multi30k/test_2016_flickr.fr.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.fr.gz
    bytes: 22310
    sha256: 6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90
  multi30k/train.de.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
    bytes: 637044
    sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
  multi30k/train.en.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
    bytes: 568929
    sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
  multi30k/train.fr.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.fr.gz
    bytes: 604242
    sha256: 622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c
  multi30k/val.de.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
    bytes: 24681
    sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
  multi30k/val.en.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
    bytes: 21650
    sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
  multi30k/val.fr.gz:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.fr.gz
    bytes: 23001
    sha256: ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9
  # Sizes and checksums as TensorFlow Datasets lists them; those of test-full.tgz are from other projects' notes.
  wmt/training-parallel-europarl-v7.tgz:
    url: http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    bytes: 657632379
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
  wmt/training-parallel-commoncrawl.tgz:
    url: http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    bytes: 918311367
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
  wmt/training-parallel-nc-v9.tgz:
    url: http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
    bytes: 80418416
    sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
  wmt/training-parallel-un.tgz:
    url: http://www.statmt.org/wmt13/training-parallel-un.tgz
    bytes: 2365634246
    sha256: 29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47
  wmt/training-giga-fren.tar:
    url: http://www.statmt.org/wmt10/training-giga-fren.tar
    bytes: 2595102720
    sha256: 3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a
  wmt/dev.tgz:
    url: http://data.statmt.org/wmt19/translation-task/dev.tgz
    bytes: 38654961
    sha256: 7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7
  wmt/test-full.tgz:
    url: https://statmt.org/wmt14/test-full.tgz
    bytes: 3255445
    sha256: f298b2435218a563268da99a66b21c03d925895c5f26fac82706e12b40b63619
