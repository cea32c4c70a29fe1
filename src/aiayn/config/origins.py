"""Works out where each run's model comes from: its own training, a parent that it fine-tunes, or other runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from aiayn.config.catalog import TREE_SIDES, Keys
from aiayn.config.schema import ConfigFile
from aiayn.config.settings import ModelSettings, Tokenizer
from aiayn.config.suite import Run
from aiayn.errors import InputError
from aiayn.files import read_json

_DROPOUTS = {"dropout", "attention_dropout"}  # The model's settings that leave its weights' meaning as it is.


class Origins:
    def __init__(
        self,
        suite: str,
        file: ConfigFile,
        runs: dict[str, Run],
        tokenizer: Callable[[str], Tokenizer],
        error: Callable[[str, Keys, str], InputError],
    ) -> None:
        """`tokenizer` gives that of a corpus. `error` makes an error about some keys of a run."""
        self._entry, self._corpora, self._results = file.suites[suite], file.corpora, Path("results", suite)
        self._runs, self._tokenizer, self._error = runs, tokenizer, error
        self._done: dict[str, Run] = {}
        self._begun: set[str] = set()

    def resolved(self, name: str) -> Run:
        if name not in self._done:
            run = self._runs[name]
            if name in self._begun:
                keys = ("ensemble",) if run.members else ("train", "init_from")
                raise self._error(run.seed_of or name, keys, f"this leads back to {name} itself")
            self._begun.add(name)
            if run.members:
                self._done[name] = self._ensemble(name, run)
            else:
                run = self._fine_tuned(run.seed_of or name, run) if run.train.init_from else run
                self._done[name] = run.model_copy(update={"model_of": self._same_model(name)})
        return self._done[name]

    def _tokenizer_of(self, run: Run) -> Tokenizer | None:
        return run.tokenizer or (self._tokenizer(run.corpus) if run.task == "translate" else None)

    def _same_model(self, name: str) -> str | None:
        """The run in its lineage, or the seed of one, that differs from this run only in its search."""
        run = self._runs[name]
        lineage = self._entry.lineage(run.seed_of or name)
        for depth, ancestor in reversed(list(enumerate(lineage))):
            # It is enough that a search is given, since an override may make it the same as the baseline's.
            if not any(self._entry.runs[each].search.model_fields_set for each in lineage[:depth]):
                continue
            for other_name, other in self._runs.items():
                same = (other.corpus, other.model, other.train) == (run.corpus, run.model, run.train)
                if ancestor in (other_name, other.seed_of) and same:
                    return other_name
        return None

    def _ensemble(self, name: str, run: Run) -> Run:
        members = [self.resolved(member) for member in run.members]
        for member_name, member in zip(run.members, members, strict=True):
            if member.corpus != run.corpus and not self._have_same_languages(member.corpus, run.corpus):
                raise self._error(name, ("ensemble",), f"{member_name} cannot be scored on {run.corpus}")
            if run.lowercase_and_tokenize and not member.lowercase_and_tokenize:
                problem = (
                    f"{member_name} reads and writes cased text, and {run.corpus} has lowercase_and_tokenize. "
                    "Score it on a corpus without that key"
                )
                raise self._error(name, ("ensemble",), problem)
        first = members[0]
        text = {"tokenizer": self._tokenizer_of(first), "lowercase_and_tokenize": first.lowercase_and_tokenize}
        return run.model_copy(update={"model": first.model, "train": first.train, **text})

    def _have_same_languages(self, *corpora: str) -> bool:
        entries = [self._corpora.get(corpus) for corpus in corpora]  # A treebank has no entry.
        return all(entries) and len({entry.languages for entry in entries if entry}) == 1

    def _fine_tuned(self, name: str, run: Run) -> Run:
        """The run with its parent's shape, and with its parent's tokenizer if that suits its corpus."""
        parent, keys = str(run.train.init_from), ("train", "init_from")
        update: dict[str, Any]
        if run.task == "parse":
            raise self._error(name, keys, f"only a translator can be fine-tuned, and {name} is a parser")
        if parent in self._runs:
            parent = self._same_seed(name, run, parent)
            parent_run = self.resolved(parent)
            if parent_run.members or parent_run.task == "parse":
                raise self._error(name, keys, f"{parent} is an ensemble or a parser. Name a single translator")
            shape, update = parent_run.model, {"parent_run": parent}
            tokenizer, lowercase = self._tokenizer_of(parent_run), parent_run.lowercase_and_tokenize
        else:
            shape, tokenizer, lowercase = self._read_folder(name, parent)
            train = run.train.model_copy(update={"init_from": "a model folder"})  # A report must show no path.
            update = {"parent_folder": parent, "train": train}
        if lowercase == run.lowercase_and_tokenize and self._knows_the_languages(tokenizer, run.corpus):
            update["tokenizer"] = tokenizer
        own = self._entry.runs[name].model
        for key in sorted(own.model_fields_set - _DROPOUTS):
            if getattr(own, key) != getattr(shape, key):
                raise self._error(name, ("model", key), f"a fine-tuned model keeps its parent's, {getattr(shape, key)}")
        model = shape.model_copy(update=run.model.model_dump(include=_DROPOUTS))
        return run.model_copy(update=update | {"model": model})

    def _same_seed(self, name: str, run: Run, parent: str) -> str:
        """A run's kth seed starts from its parent's kth, if that has one. Otherwise they would share its luck."""
        later = (run.train.seed - self._runs[name].train.seed) % 2**32
        seeds = [parent, *(other for other, each in self._runs.items() if each.seed_of == parent)]
        return seeds[later % len(seeds)]

    def _knows_the_languages(self, tokenizer: Tokenizer | None, corpus: str) -> bool:
        """Moses would split and join a language that it has no rules for as if it were English."""
        if tokenizer != "moses":
            return True
        from aiayn.data.moses import has_rules_for  # Imported here because loading Moses takes most of a second.

        languages = self._corpora[corpus].languages
        return has_rules_for(languages.source) and has_rules_for(languages.target)

    def _read_folder(self, name: str, folder: str) -> tuple[ModelSettings, Tokenizer, bool]:
        """The model's settings, its tokenizer, and whether its corpus had `lowercase_and_tokenize`."""
        path, keys = Path(folder).expanduser() / "config.json", ("train", "init_from")
        if not path.is_file():
            problem = (
                f"{folder} is not a run, nor a model folder with a config.json; the runs are {', '.join(self._runs)}"
            )
            if copies := sorted(self._results.glob("data/parent-*/model")):
                problem += f". If a parent is gone, name its copy: {' or '.join(map(str, copies))}"
            raise self._error(name, keys, problem)
        try:
            config = read_json(path)
            is_single_translator = "members" not in config and config["target_language"] != TREE_SIDES[1]
            shape = ModelSettings(**config["model"]) if is_single_translator else None
        except (ValueError, KeyError, TypeError):
            raise self._error(name, keys, f"{path} is damaged, or is not the config of an aiayn model") from None
        if not shape:
            raise self._error(name, keys, f"{folder} is an ensemble or a parser. Name a single translator")
        return shape, config.get("tokenizer", "moses"), config.get("lowercase_and_tokenize", False)
