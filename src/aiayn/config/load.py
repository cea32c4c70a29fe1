"""Reading and checking the configuration, and working out each run's settings.

The sources are read in order: the packaged files, ./config.yaml, then the command line. A later source overrides an
earlier one. Within a source, a run overrides its suite, which overrides the top level. So a setting given on the
command line applies even where a suite has its own value.
"""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aiayn.config.catalog import Keys
from aiayn.config.origins import Origins
from aiayn.config.schema import ConfigFile, Sections, cross_check, explain
from aiayn.config.settings import PARSER_UNFOLDING, DataSettings, MachineSettings, Task, Tokenizer
from aiayn.config.sources import Source, from_command_line, locate, merge, read, value_at
from aiayn.config.suite import Run, RunSettings, Suite, Table
from aiayn.errors import InputError
from aiayn.files import PACKAGED


def load_suite(
    name: str | None = None,
    overrides: dict[str, Any] | None = None,
    config_files: Sequence[Path] = (),
    *,
    as_shipped: bool = False,
) -> Suite:
    """The suite called `name`, or else the one that the configuration names. `as_shipped` ignores ./config.yaml."""
    paths = [PACKAGED / "workflow/corpora.yaml", PACKAGED / "workflow/treebanks.yaml"]
    if as_shipped or Path.cwd().resolve() != PACKAGED.resolve():
        paths.append(PACKAGED / "config.yaml")
    if not as_shipped and Path("config.yaml").exists():
        paths.append(Path("config.yaml"))
    sources = [*map(read, [*paths, *config_files]), from_command_line(overrides or {})]
    file = _checked(sources)
    name = name or file.suite
    if name not in file.suites:
        hint = f"A target comes after its suite, as in: aiayn reproduce {file.suite} report"
        raise InputError(f"There is no suite {name!r}. The suites are: {', '.join(file.suites)}. {hint}")
    return _SuiteLoader(sources, file, name).load()


def _checked(sources: list[Source]) -> ConfigFile:
    try:
        file = ConfigFile.model_validate(reduce(merge, (source.values for source in sources)))
    except ValidationError as error:
        problems = [locate(sources, detail["loc"], explain(detail)) for detail in error.errors()]
        raise InputError("\n".join(problems)) from None
    if problem := cross_check(file):
        raise InputError(locate(sources, *problem))
    return file


def _table(name: str, task: Task) -> Table:
    if task == "parse":
        return "table4"
    return "table3" if name.startswith("table3-") else "table2"


class _SuiteLoader:
    def __init__(self, sources: list[Source], file: ConfigFile, name: str) -> None:
        self._sources, self._file, self._name = sources, file, name
        self._entry = file.suites[name]
        self._keys: Keys = ("suites", name)

    def load(self) -> Suite:
        runs: dict[str, Run] = {}
        for name in self._entry.runs:
            runs[name] = self._run(name)
            runs |= self._further_seeds(name, runs[name])
        runs |= {name: self._with_members(name, runs) for name, run in runs.items() if run.members}
        origins = Origins(self._name, self._file, runs, self._tokenizer, self._error_in_run)
        runs = {name: origins.resolved(name) for name in runs}
        data = {run.corpus: self._data(run.corpus) for run in runs.values()}
        self._check_agreements(runs)
        self._check_seeds(runs)
        file = self._file
        return Suite(
            name=self._name,
            about=self._entry.about,
            data=data,
            runs=runs,
            studies=self._entry.studies,
            machine=self._machine([(), self._keys]),
            corpora=file.corpora,
            treebanks=file.treebanks,
            downloads=file.downloads,
            notes=self._overridden_edits(runs, data),
            mirror=file.mirror,
            rehearse=file.rehearse,
            verify=file.verify,
        )

    def _error(self, keys: Keys, problem: str) -> InputError:
        return InputError(locate(self._sources, keys, problem))

    def _error_in_run(self, name: str, keys: Keys, problem: str) -> InputError:
        """An error at the place that gives the run this setting, which may be its baseline or its suite."""
        places = [(*scope, *keys) for scope in reversed(self._scopes(name))]
        given = (place for place in places for source in self._sources if value_at(source.values, place) is not None)
        return self._error(next(given, places[0]), problem)

    def _scopes(self, name: str) -> list[Keys]:
        """The places whose settings apply to a run, the most general first."""
        return [(), self._keys, *((*self._keys, "runs", each) for each in reversed(self._ancestry(name)))]

    def _ancestry(self, name: str, visited: tuple[str, ...] = ()) -> list[str]:
        """The run and those whose settings it takes. An ensemble that is `like` no run takes its first member's."""
        lineage = self._entry.lineage(name)
        members = self._entry.runs[lineage[-1]].ensemble
        if not members:
            return lineage
        first = members[0] if members[0] in self._entry.runs else members[0].rpartition("-seed")[0]
        if first not in self._entry.runs or first in (*visited, *lineage):
            raise self._not_a_member(lineage[-1], members[0])
        return [*lineage, *self._ancestry(first, (*visited, *lineage))]

    def _merged(self, places: Sequence[Keys]) -> dict[str, Any]:
        """Merge the values that the sources have at these key paths. Later sources win, and within one, later paths."""
        found = (value_at(source.values, place) for source in self._sources for place in places)
        return reduce(merge, found, {})

    def _machine(self, scopes: list[Keys]) -> MachineSettings:
        values = self._merged([(*scope, "machine") for scope in scopes])
        if self._entry.needs_gpu and values.get("device", "auto") == "auto":
            values["device"] = "cuda"
        return MachineSettings(**values)

    def _run(self, name: str) -> Run:
        scopes = self._scopes(name)
        values: dict[str, Any] = {"machine": self._machine(scopes)}
        for section in RunSettings.model_fields.keys() - {"machine"}:
            values[section] = self._merged([(*scope, section) for scope in scopes])
        corpus = next(filter(None, (self._entry.runs[each].corpus for each in self._ancestry(name))))
        members = self._members(name)
        task: Task = "translate" if corpus in self._file.corpora else "parse"
        group = self._entry.runs[name].seed_of or name
        role: dict[str, Any] = {"task": task, "table": _table(group, task), "group": group}
        role["baseline"] = self._entry.runs[name].like
        role["lowercase_and_tokenize"] = task == "translate" and self._file.corpora[corpus].lowercase_and_tokenize
        if task == "parse" and values["model"].get("architecture") == "bytenet" and not self._sets_unfolding(scopes):
            values["model"] = values["model"] | {"unfolding": PARSER_UNFOLDING}
        optional = self._entry.runs[name].optional
        run = Run.model_validate(values | role | {"corpus": corpus, "members": members, "optional": optional})

        for key in ("model", "train", "seeds") if members else ():
            if key in self._entry.runs[name].model_fields_set:
                raise self._error_in_run(name, (key,), "an ensemble is not trained, so this belongs to its members")
        if members and run.table == "table3":
            raise self._error_in_run(name, ("ensemble",), "Table 3 has no ensembles. Call the run something else")
        if task == "parse" and run.train.best_by == "bleu":
            raise self._error_in_run(name, ("train", "best_by"), f"bleu is for translators, and {name} is a parser")
        if task == "parse" and run.search.grid:
            raise self._error_in_run(name, ("search", "grid"), f"a grid is for translators, and {name} is a parser")

        if run.model.positions == "words" and task == "translate":
            raise self._error_in_run(name, ("model", "positions"), f"words is for parsers, and {name} translates")
        if run.search.precision == "int8" and run.machine.device in ("cuda", "mps"):
            raise self._error_in_run(name, ("search", "precision"), f"int8 is for CPUs, and {name} uses a GPU")
        return run

    def _sets_unfolding(self, scopes: list[Keys]) -> bool:
        """Whether the user chose a value. The packaged config.yaml lists the translators' default at its top level."""
        below_the_top = self._merged([(*scope, "model") for scope in scopes[1:]])
        return "unfolding" in below_the_top or "unfolding" in self._file.model.changed()

    def _members(self, name: str) -> list[str]:
        return next(filter(None, (self._entry.runs[each].ensemble for each in self._entry.lineage(name))), [])

    def _not_a_member(self, name: str, member: str) -> InputError:
        others = [run for run in self._entry.runs if run != name]
        return self._error(
            (*self._keys, "runs", name, "ensemble"), f"{member!r} cannot be a member; the runs are {', '.join(others)}"
        )

    def _with_members(self, name: str, runs: dict[str, Run]) -> Run:
        """The ensemble, with its members checked. Its baseline is the run that it is `like`, or its first member."""
        named = runs[name].members
        for member in named:
            if member not in runs:
                raise self._not_a_member(name, member)
        members = [*named, *(other for other, run in runs.items() if named == (run.seed_of,))]
        baseline = runs[name].baseline or runs[named[0]].seed_of or named[0]
        return runs[name].model_copy(update={"members": tuple(members), "baseline": baseline})

    def _further_seeds(self, name: str, run: Run) -> dict[str, Run]:
        counts = (self._entry.runs[each].seeds for each in self._entry.lineage(name))
        repeats = {}
        for number in range(1, 1 if run.members or run.group != name else next(filter(None, counts), 1)):
            repeat = run.with_later_seed(number).model_copy(update={"seed_of": name, "baseline": None})
            repeat_name = f"{name}-seed{repeat.train.seed}"
            if repeat_name in self._entry.runs:
                raise self._error((*self._keys, "runs", repeat_name), f"a seed of {name} has this name")
            repeats[repeat_name] = repeat
        return repeats

    def _data(self, corpus: str) -> DataSettings:
        places: list[Keys] = [("data",), (*self._keys, "data"), (*self._keys, "data_by_corpus", corpus)]
        return DataSettings(**self._merged(places))

    def _tokenizer(self, corpus: str) -> Tokenizer:
        return self._data(corpus).tokenizer or self._file.corpora[corpus].tokenizer

    def _check_agreements(self, runs: dict[str, Run]) -> None:
        """Check that the run which parses raw text for a machine-parsed treebank is in this suite."""
        for name in {run.corpus for run in runs.values()} - self._file.corpora.keys():
            bank = self._file.treebanks[name]
            if not bank.agreement or bank.folder:
                continue
            parser = runs.get(bank.agreement.run)
            if not parser or parser.corpus != bank.adds_to or parser.takes_model_from:
                why = f"suites.{self._name} has no run {bank.agreement.run} whose corpus is {bank.adds_to}"
                raise self._error(("treebanks", name, "agreement", "run"), why)

    def _check_seeds(self, runs: dict[str, Run]) -> None:
        """A mean over seeds would mislead if they differed in anything else."""

        def settings(run: Run) -> list[object]:
            return [run.corpus, run.members, run.model, run.train.model_copy(update={"seed": 0}), run.search]

        for name, entry in self._entry.runs.items():
            if entry.seed_of and (runs[name].members or settings(runs[name]) != settings(runs[entry.seed_of])):
                problem = f"{name} must differ from {entry.seed_of} in train.seed alone, and be no ensemble"
                raise self._error((*self._keys, "runs", name, "seed_of"), problem)

    def _overridden_edits(self, runs: dict[str, Run], data: dict[str, DataSettings]) -> list[str]:
        """A note for each edited top-level setting that has no effect, because the suite overrides it for every run."""
        in_use = [run.model_dump() | {"data": data[run.corpus].model_dump()} for run in runs.values()]
        edits = self._file.model_dump(mode="json", include=set(Sections.model_fields), exclude_defaults=True)
        return [
            locate(self._sources, (section, key), f"has no effect here, because suites.{self._name} sets its own")
            for section, values in edits.items()
            for key, value in values.items()
            if all(settings[section][key] != value for settings in in_use)
        ]
