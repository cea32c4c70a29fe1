"""Where text and trees come from: the entries of workflow/corpora.yaml and workflow/treebanks.yaml."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from aiayn.config.settings import MAX_BEAM, Section, Tokenizer

_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"  # Names are used as folder names.
Name = Annotated[str, Field(pattern=f"^{_NAME}$")]
Keys = tuple[str | int, ...]
TREE_SIDES = ("words", "symbols")  # A treebank is stored like a parallel corpus in these two languages.
_LanguageCode = Annotated[str, Field(pattern="^[A-Za-z][A-Za-z0-9_-]*$")]  # It is used as a file suffix.
_Text = Annotated[str, Field(min_length=1)]


def side_names(languages: tuple[str, str]) -> tuple[str, str]:
    """The suffixes of the source and target files: their language codes, or "source" and "target" if those match."""
    return ("source", "target") if languages[0].lower() == languages[1].lower() else languages


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Url = Annotated[str, Field(pattern="^https?://")]


class Download(Section):
    """A file, with one address or a list of them. They are tried in order."""

    # One address, or a list of them that are tried in order.
    url: Annotated[list[_Url], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=list[_Url] | _Url)]
    bytes: PositiveInt  # Its size.
    sha256: str = Field(pattern="^[0-9a-f]{64}$")  # Its checksum.


class LanguagePair(Section):
    source: _LanguageCode
    target: _LanguageCode


class Part(Section):
    """A source file and a target file: two downloads, two files in the corpus's `folder`, or members of `archive`."""

    source: str
    target: str
    archive: str | None = None

    @property
    def files(self) -> list[str]:
        return [self.archive] if self.archive else [self.source, self.target]


class NamedTestSet(Section):
    """Its files are downloads, or the user's own."""

    source: _Text
    references: Annotated[
        list[_Text], Field(min_length=1), BeforeValidator(as_list, json_schema_input_type=list[str] | str)
    ]

    @property
    def files(self) -> list[str]:
        return [self.source, *self.references]


class Synthetic(Section):
    train: int = Field(gt=0, le=1_000_000)
    dev: int = Field(gt=0, le=100_000)
    test: int = Field(gt=0, le=100_000)
    seed: NonNegativeInt


class Corpus(Section):
    languages: LanguagePair  # As in {source: en, target: de}.
    tokenizer: Tokenizer = "lossless"  # Unless `data.tokenizer` is set.
    synthetic: Synthetic | None = None  # The sizes and the seed of sentences from the demo's grammar.
    folder: _Text | None = None  # The files below are your own, in this folder. Without it they are `downloads`.
    # A list of {source, target}: two files, one table twice or, with `archive`, members of a tar or zip file.
    train: list[Part] = []
    dev: list[Part] = []  # As for `train`.
    test: list[Part] = []  # As for `train`. Its files are joined into one set.
    lines: dict[Literal["train", "dev", "test"], PositiveInt] = {}  # The published counts. Others get a warning.
    shards: int = Field(default=1, ge=1, le=1000)  # How many jobs tokenize the training text.
    drop_unreadable: bool = (
        False  # Count and drop training pairs of plain text that are not UTF-8, instead of stopping.
    )
    # Give the training text Moses's plain punctuation, and close the gap in `l' Union`. Dev and test stay as they are.
    normalize_punctuation: bool = False
    # Lower-case and Moses-tokenize all text as it is read, a model's input too. It goes with `tokenizer: none`, and is
    # never undone: translations are written and scored in that form.
    lowercase_and_tokenize: bool = False
    tests: dict[Name, NamedTestSet] = {}  # More test sets, each with a `source` and `references`, and scored apart.
    systems: dict[Name, dict[str, _Text]] = {}  # For each outside system, its file of translations of each set.

    @property
    def parts(self) -> dict[str, list[Part]]:
        return {"train": self.train, "dev": self.dev, "test": self.test}


class Agreement(Section):
    """How to make trees from raw text: a run and a second seed of it both parse it, and identical parses are kept."""

    run: str  # The parser.
    corpus: str  # The raw text: a corpus's training sources, or the sentences of a treebank's training trees.
    sentences: PositiveInt | None = None  # Parse only the first so many.
    max_words: PositiveInt = 60  # Longer sentences are skipped.
    beam: int = Field(default=4, gt=0, le=MAX_BEAM)  # Of the constrained search, whose alpha is 0.3.
    shards: int = Field(default=1, ge=1, le=1000)  # The number of jobs.


class Treebank(Section):
    """A treebank is synthetic, downloaded, or read from the user's `folder`. `supply` says what that should hold."""

    synthetic: Synthetic | None = None  # As for a corpus.
    supply: str | None = None  # What the folder should hold, for messages. Its runs are skipped until `folder` is set.
    folder: _Text | None = None  # Your own files. A relative path starts where the command runs.
    share: bool = True  # False keeps its text out of DVC and out of the report.
    train: list[_Text] = []  # Downloads or, with `folder`, patterns for the end of a file's path, in any case.
    dev: list[_Text] = []  # As for `train`.
    test: list[_Text] = []  # As for `train`.
    trees: dict[Literal["train", "dev", "test"], PositiveInt] = {}  # The published counts. Such a split is kept whole.
    adds_to: str | None = None  # Its trees are machine-parsed, and are added to this other treebank's training trees.
    agreement: Agreement | None = None  # How to make those trees if there is no `folder`.

    @property
    def files(self) -> dict[str, list[str]]:
        return {"train": self.train, "dev": self.dev, "test": self.test}

    @property
    def is_local(self) -> bool:
        return bool(self.folder or self.supply)


class LocalFiles(Section):
    """The files found in the `folder` of a corpus or treebank, by split, and a digest of their content."""

    files: dict[str, list[str]]
    sha256: dict[str, str]
    bytes: int = 0  # The total size of the training files.


class Catalog(Section):
    corpora: dict[Name, Corpus]
    treebanks: dict[Name, Treebank]
    downloads: dict[Annotated[str, Field(pattern=f"^{_NAME}/{_NAME}$")], Download]


def _unlisted(file: Catalog, names: list[str]) -> str | None:
    missing = [name for name in names if name not in file.downloads]
    return f"{missing[0]} is not listed under `downloads`, and there is no `folder`" if missing else None


def check_corpora(file: Catalog) -> tuple[Keys, str] | None:
    """Return the keys of the first corpus that is inconsistent or refers to something missing, and the problem."""
    for name, corpus in file.corpora.items():
        languages = (corpus.languages.source, corpus.languages.target)
        if corpus.synthetic and languages not in (("en", "de"), ("en", "fr")):
            return ("corpora", name, "languages"), "the grammar translates en to de or fr"
        if corpus.synthetic and corpus.folder:
            return ("corpora", name, "folder"), "a synthetic corpus has no `folder`"
        for taken in corpus.tests.keys() & corpus.parts.keys():
            return ("corpora", name, "tests", taken), "the corpus has a split of this name. Call the set something else"
        for system, files in corpus.systems.items():
            sets = ["dev", "test", *corpus.tests]
            for unknown in files.keys() - sets:
                return (
                    "corpora",
                    name,
                    "systems",
                    system,
                    unknown,
                ), f"there is no such set; the sets are {', '.join(sets)}"
        for split, parts in corpus.parts.items():
            if bool(parts) == bool(corpus.synthetic):
                return ("corpora", name, split), "a corpus has either `synthetic`, or files for train, dev and test"
            if not corpus.folder and (problem := _unlisted(file, [name for part in parts for name in part.files])):
                return ("corpora", name, split), problem
    return None


def check_treebanks(file: Catalog) -> tuple[Keys, str] | None:
    gold_banks = [name for name, bank in file.treebanks.items() if not bank.adds_to]
    for name, bank in file.treebanks.items():
        here = ("treebanks", name)
        if bank.adds_to and bank.adds_to not in gold_banks:
            return (*here, "adds_to"), f"there is no gold treebank {bank.adds_to!r}"
        if bank.synthetic and (bank.is_local or bank.adds_to):
            return (*here, "synthetic"), "a synthetic treebank has no `folder` or `adds_to`"
        if bank.agreement and not bank.adds_to:
            return (*here, "agreement"), "this goes with `adds_to`"
        if bank.agreement and bank.agreement.corpus not in (*file.corpora, *gold_banks):
            return (*here, "agreement", "corpus"), f"there is no corpus or gold treebank {bank.agreement.corpus!r}"
        if bank.adds_to:
            if bank.dev or bank.test:
                return (*here, "dev" if bank.dev else "test"), f"the dev and test sets are those of {bank.adds_to}"
            if not (bank.is_local or bank.agreement):
                return here, "give a `folder` of machine-parsed trees, or an `agreement` that makes them"
            continue
        for split, files in bank.files.items():
            if bool(files) == bool(bank.synthetic):
                return (*here, split), "a treebank has either `synthetic`, or files for train, dev and test"
            if not bank.is_local and (problem := _unlisted(file, files)):
                return (*here, split), problem
    return None
