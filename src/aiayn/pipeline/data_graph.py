"""The stages that lead from raw text or trees to ids, and what each is made from. graph.py adds the runs to them."""

from pathlib import Path
from typing import Any

from aiayn.config.catalog import Synthetic
from aiayn.config.settings import DataSettings, Tokenizer
from aiayn.config.suite import Suite
from aiayn.pipeline.stage import AnyStage, Kind, S, Stage
from aiayn.pipeline.stages import borrowing, corpus, encoding, named_sets, treebanks
from aiayn.pipeline.stages.encoding import EncodingSettings

Inputs = dict[str, AnyStage]


class DataGraph:
    """Each method adds a stage and all that it needs. A stage that is there already is returned as it is."""

    def __init__(self, suite: Suite, root: Path, results: Path) -> None:
        """Data goes under `root`, and runs under `results`."""
        self.suite, self.root, self.results = suite, root, results
        self.stages: dict[tuple[str, str], AnyStage] = {}

    def add(
        self, kind: Kind[S], name: str, settings: S, inputs: Inputs | None = None, *, licensed: bool = False
    ) -> Stage[S]:
        root = self.results if kind.in_a_run else self.root
        stage = Stage(kind, name, root / kind.folder.format(name=name), settings, inputs or {}, licensed)
        return self.stages.setdefault((kind.rule, name), stage)

    def add_download(self, name: str) -> AnyStage:
        mirror = Path(self.suite.mirror).expanduser() if self.suite.mirror else None
        settings = corpus.DownloadSettings(name=name, mirror=mirror, **self.suite.downloads[name].model_dump())
        return self.add(corpus.DOWNLOAD, name, settings)

    def add_synthetic(self, name: str, sizes: Synthetic, languages: tuple[str, str]) -> Inputs:
        settings = corpus.GenerateSettings(languages=languages, **sizes.model_dump())
        return {"raw": self.add(corpus.GENERATE, name, settings)}

    def add_tokens(self, name: str, tokenizer: Tokenizer) -> Inputs:
        entry, languages = self.suite.corpora[name], self.suite.languages(name)
        cleaning = {"drop_unreadable", "lowercase_and_tokenize", "normalize_punctuation"}
        reading = entry.model_dump(include={"train", "dev", "test", "lines", "folder", *cleaning})
        raw: Inputs = {}
        if entry.synthetic:
            raw = self.add_synthetic(name, entry.synthetic, languages)
        elif entry.folder:
            reading |= self.suite.local_files[name].model_dump(include={"sha256", "files"})
        else:
            files = [file for parts in entry.parts.values() for part in parts for file in part.files]
            raw = {file: self.add_download(file) for file in files}
        clean = self.add(corpus.CLEAN, name, corpus.CleanSettings(languages=languages, **reading), raw)

        # A parser's raw text is always Moses-tokenized. If the corpus's translation runs use another tokenizer, the
        # Moses tokens get a folder of their own.
        if name in self.suite.data and tokenizer != self.suite.tokenizer(name):
            name = f"{name}/{tokenizer}"
        # The stage named after the corpus tokenizes dev and test. It also tokenizes the training text, unless that is
        # split into shards.
        shares = {name: dict.fromkeys(("dev", "test") if entry.shards > 1 else ("train", "dev", "test"), (1, 1))}
        if entry.shards > 1:
            shares |= {f"{name}/shard-{k}": {"train": (k, entry.shards)} for k in range(1, entry.shards + 1)}
        tokens: Inputs = {}
        for number, (part, share) in enumerate(shares.items()):
            settings = corpus.TokenizeSettings(languages=languages, shares=share, tokenizer=tokenizer)
            tokens[f"tokens-{number}"] = self.add(corpus.TOKENIZE, part, settings, {"clean": clean})
        return tokens

    def add_ids(
        self,
        name: str,
        tokens: Inputs,
        settings: EncodingSettings,
        learn: Kind[EncodingSettings],
        encode: Kind[EncodingSettings],
    ) -> Inputs:
        """Add the stages that learn the vocabulary and encode the text. Returns the inputs of training."""
        data = DataSettings(vocab_size=settings.data.vocab_size, vocab_sample=settings.data.vocab_sample)
        vocabulary = self.add(learn, name, settings.model_copy(update={"data": data}), tokens)
        encoded = self.add(encode, name, settings, tokens | {"vocabulary": vocabulary})
        return {"encoded": encoded, "vocabulary": vocabulary}

    def add_corpus(self, name: str) -> Inputs:
        tokenizer = self.suite.tokenizer(name)
        tokens = self.add_tokens(name, tokenizer)
        # The tokenizer is passed separately, so that the recipe is the same whether `data` or the corpus set it.
        data = self.suite.data[name].model_copy(update={"tokenizer": None})
        settings = EncodingSettings(data=data, languages=self.suite.languages(name), tokenizer=tokenizer)
        return self.add_ids(name, tokens, settings, encoding.LEARN_BPE, encoding.ENCODE)

    def add_borrowed_ids(self, corpus_name: str, tokenizer: Tokenizer, source: AnyStage) -> Inputs:
        """Add the stages that encode a corpus with the vocabulary that is in the folder of `source`."""
        name = f"{corpus_name}/from-{source.name.replace('/', '-')}"
        tokens = self.add_tokens(corpus_name, tokenizer)
        settings = EncodingSettings(
            data=DataSettings(), languages=self.suite.languages(corpus_name), tokenizer=tokenizer
        )
        vocabulary = self.add(borrowing.BORROW_VOCABULARY, name, settings, tokens | {"parent": source})
        filters = DataSettings(**self.suite.data[corpus_name].model_dump(include={"max_pieces", "max_ratio"}))
        settings = settings.model_copy(update={"data": filters})
        encoded = self.add(encoding.ENCODE, name, settings, tokens | {"vocabulary": vocabulary})
        return {"encoded": encoded, "vocabulary": vocabulary}

    def add_test_set(self, name: str, test: str) -> AnyStage:
        entry, stage_name = self.suite.corpora[name].tests[test], f"{name}/tests/{test}"
        paths = [self.suite.path_of(name, file) for file in entry.files]
        inputs = {f"download-{n}": self.add_download(file) for n, file in enumerate(entry.files) if not paths[n]}
        local = self.suite.local_files[stage_name]
        settings = named_sets.ReadSetSettings(
            languages=self.suite.languages(name),
            references=len(entry.references),
            lowercase_and_tokenize=self.suite.corpora[name].lowercase_and_tokenize,
            sha256=local.sha256,
            files=local.files,
            paths=[str(path) if path else None for path in paths],
        )
        return self.add(named_sets.READ_TEST_SET, stage_name, settings, inputs | {"clean": self.stages["clean", name]})

    def add_trees(self, name: str) -> AnyStage:
        bank = self.suite.treebanks[name]
        inputs: Inputs = {}
        reading: dict[str, Any] = {"trees": bank.trees}
        if bank.synthetic:
            inputs = self.add_synthetic(name, bank.synthetic, ("en", "tree"))
        elif bank.is_local:
            reading |= self.suite.local_files[name].model_dump(include={"sha256", "files", "drop_held_out"})
            inputs = {"gold": self.add_trees(bank.adds_to)} if bank.adds_to else {}
        else:
            reading["downloads"] = bank.files
            inputs = {file: self.add_download(file) for files in bank.files.values() for file in files}
        settings = treebanks.ReadTreesSettings(task="parse", **reading)
        return self.add(treebanks.READ_TREES, name, settings, inputs, licensed=not bank.share)
