"""What a config file may hold. `python -m aiayn.config.schema` prints that as workflow/config.schema.json."""

import difflib
import json
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import ErrorDetails

from aiayn.config.catalog import Catalog, Keys, Name, as_list, check_corpora, check_treebanks
from aiayn.config.settings import DataSettings, Section
from aiayn.config.studies import Studies
from aiayn.config.suite import RunSettings


class RunEntry(RunSettings):
    corpus: str | None = None  # A corpus, or a treebank for a parser.
    like: str | None = None  # The baseline run. Settings that are not given here are taken from it.
    # How many times to train it, counting up from `train.seed`. The others are RUN-seed2 and so on.
    seeds: Annotated[int, Field(ge=1, le=100)] | None = None
    seed_of: str | None = None  # The run that this one repeats with another `train.seed`. It takes that run's settings.
    optional: bool = False  # It is built only when a command names it or, if it is a rival, the target `rivals`.
    # The runs whose models decode together. One run alone stands for all of its seeds.
    ensemble: Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)] = []

    @property
    def takes_settings_of(self) -> str:
        return self.seed_of or self.like or ""


class _Data(Section):
    data: DataSettings = DataSettings()


class Sections(RunSettings, _Data):
    """The settings that a suite, or the whole file, may give."""


class SuiteEntry(Sections):
    about: str = ""  # A sentence for the report.
    needs_gpu: bool = False  # `machine.device: auto` then means cuda.
    data_by_corpus: dict[Name, DataSettings] = {}  # The `data` settings of single corpora.
    runs: dict[Name, RunEntry] = Field(min_length=1)  # One that is named table3-* gets a row in Table 3.
    studies: Studies = Studies()  # Each is true, false, or the settings that differ from its defaults.

    def lineage(self, run: str) -> list[str]:
        """The run, the one whose settings it takes, and so on. The list ends before an unknown or repeated name."""
        runs = [run]
        while (earlier := self.runs[runs[-1]].takes_settings_of) in self.runs and earlier not in runs:
            runs.append(earlier)
        return runs


class ConfigFile(Catalog, Sections):
    """The configuration of aiayn. config.yaml and docs/reference.md say what each key means."""

    suite: str
    suites: dict[Name, SuiteEntry]
    # These are flags of `aiayn reproduce`. Plain `snakemake` takes them as config keys.
    mirror: str | None = None
    rehearse: bool = False
    verify: bool = False


def cross_check(file: ConfigFile) -> tuple[Keys, str] | None:
    """Return the keys of the first entry that refers to something missing, and the problem."""
    if file.suite not in file.suites:
        return ("suite",), f"there is no suite {file.suite!r}; the suites are {', '.join(file.suites)}"
    for name, entry in file.suites.items():
        if name == "published":
            return ("suites", name), "results/published is kept for the project's own figures"
        for corpus, described in file.corpora.items():
            for system in described.systems.keys() & entry.runs.keys():
                return ("corpora", corpus, "systems", system), f"suites.{name} has a run of this name"
        named: dict[Keys, str] = {}
        for run, given in entry.runs.items():
            here, first = ("suites", name, "runs", run), entry.lineage(run)[-1]
            earlier, key = given.takes_settings_of, "seed_of" if given.seed_of else "like"
            if earlier and earlier not in entry.runs:
                return (*here, key), f"there is no run {earlier!r}; the runs are {', '.join(entry.runs)}"
            if entry.runs[first].takes_settings_of == run:
                return (*here, key), "this leads back to the run itself"
            if given.seed_of and (given.like or given.seeds or entry.runs[earlier].seed_of):
                return (*here, key), "this must name a run's first seed, and cannot stand beside `like` or `seeds`"
            if not (earlier or given.corpus or given.ensemble):
                return here, "give its `corpus`, or the run that it is `like`"
            named |= {("runs", run, "corpus"): given.corpus} if given.corpus else {}
        for keys, used in (named | {("data_by_corpus", used): used for used in entry.data_by_corpus}).items():
            if used not in (known := [*file.corpora, *file.treebanks]):
                problem = f"there is no corpus {used!r}; the corpora are {', '.join(known)}"
                return ("suites", name, *keys), problem
    return check_corpora(file) or check_treebanks(file)


def explain(detail: ErrorDetails) -> str:
    if detail["type"] == "missing":
        return "this key is required"
    if detail["type"] in ("model_type", "dict_type"):
        return f"expected indented `key: value` lines, not {detail['input']!r}"
    if detail["loc"][-1] == "seeds" and isinstance(detail["input"], list):
        return "should be how many, such as 3; they count up from train.seed"
    if detail["type"] != "extra_forbidden":
        return f"{detail['msg'].replace('Input should', 'should')}, not {detail['input']!r}"
    kind: Any = ConfigFile
    for key in detail["loc"][:-1]:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        kind = kind.model_fields[key].annotation if is_model else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    known = list(kind.model_fields)
    close = difflib.get_close_matches(str(detail["loc"][-1]), known, 1)
    return f"unknown key; did you mean {close[0]}" if close else f"unknown key; the keys here are {', '.join(known)}"


def json_schema() -> dict[str, Any]:
    """No key is required, because one file need only hold what differs from the packaged ones."""
    schema = ConfigFile.model_json_schema()
    for definition in (schema, *schema["$defs"].values()):
        definition.pop("required", None)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
