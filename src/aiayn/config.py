"""Reading and checking the configuration, and working out each run's settings.

Sources are laid over one another: the packaged files, ./config.yaml, then the command line.
A later source beats an earlier one. Within a source, a run beats its suite, which beats the
top level. So a setting given on the command line holds even where a suite has its own.
"""

import difflib
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, get_args

import yaml
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from aiayn.catalog import Catalog, Corpus, Download, Keys, Name, Supplied, Treebank, check_corpora, check_treebanks
from aiayn.errors import InputError
from aiayn.settings import DataSettings, MachineSettings, ModelSettings, SearchSettings, Section, TrainSettings

_HERE = Path(__file__).parent
# A wheel carries the workflow inside the package. In a checkout it is at the top level.
PACKAGED = _HERE / "_packaged" if (_HERE / "_packaged").is_dir() else _HERE.parents[1]
REHEARSAL = "_AIAYN_REHEARSAL"  # In the environment, which Slurm hands on: set by --rehearse.
VERIFY = "_AIAYN_VERIFY"  # In the environment: set by --verify.
# Text pasted from a page has no-break spaces, and YAML would start a line at a Unicode separator.
_AS_TYPED = str.maketrans(dict.fromkeys("\xa0\u202f\x85\u2028\u2029", " ") | {"\ufeff": ""})


class _Settings(Section):
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    search: SearchSettings = SearchSettings()
    machine: MachineSettings = MachineSettings()


class Run(_Settings):
    corpus: str

    def reseeded(self, by: int) -> "Run":
        return self.model_copy(update={"train": self.train.model_copy(update={"seed": (self.train.seed + by) % 2**32})})


class _RunEntry(_Settings):
    corpus: str | None = None
    like: str | None = None  # The run that this one varies: what is not set here is as there.
    seeds: Annotated[int, Field(ge=1, le=100)] | None = None


class _Data(Section):
    data: DataSettings = DataSettings()


class _Recipe(_Settings, _Data):
    """What a suite, or the whole file, may set."""


class _SuiteEntry(_Recipe):
    about: str = ""
    needs_gpu: bool = False
    data_by_corpus: dict[Name, DataSettings] = {}
    runs: dict[Name, _RunEntry] = Field(min_length=1)


class _File(Catalog, _Recipe):
    suite: str
    suites: dict[Name, _SuiteEntry]


class Suite(Section):
    """One suite, with every override applied."""

    name: str
    about: str
    data: dict[str, DataSettings]  # By corpus or treebank.
    runs: dict[str, Run]
    baselines: dict[str, str] = {}  # Each variant, and the run that it is `like`.
    seeds: dict[str, list[str]] = {}  # For a run with several, its names under each. Its own is the first.
    corpora: dict[str, Corpus]
    treebanks: dict[str, Treebank] = {}
    downloads: dict[str, Download]
    notes: list[str]  # About edits that this suite overrides.
    supplied: dict[str, Supplied] = {}  # By corpus or treebank. pipeline/supplies.py fills it.


@dataclass
class _Source:
    name: str
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Keys, int] = field(default_factory=dict)


def load_suite(name: str | None = None, overrides: dict[str, Any] | None = None, *, as_shipped: bool = False) -> Suite:
    """The suite called `name`, or else the one that the configuration names. `as_shipped` ignores ./config.yaml."""
    sources = [_read(PACKAGED / "workflow" / name) for name in ("corpora.yaml", "treebanks.yaml")]
    if as_shipped or Path.cwd().resolve() != PACKAGED.resolve():
        sources.append(_read(PACKAGED / "config.yaml"))
    if not as_shipped and Path("config.yaml").exists():
        sources.append(_read(Path("config.yaml")))
    sources.append(_Source("--config or --configfile", _with_nulls(overrides or {})))
    try:
        file = _File.model_validate(reduce(_merge, (source.values for source in sources)))
    except ValidationError as error:
        problems = [_locate(sources, detail["loc"], _explain(detail)) for detail in error.errors()]
        raise InputError("\n".join(problems)) from None
    if problem := _cross_check(file):
        raise InputError(_locate(sources, *problem))

    name = name or file.suite
    if name not in file.suites:
        hint = f"A target comes after its suite, as in: aiayn reproduce {file.suite} report"
        raise InputError(f"There is no suite {name!r}. The suites are: {', '.join(file.suites)}. {hint}")

    def resolve(*places: Keys) -> Any:
        return reduce(_merge, (_get(source.values, place) for source in sources for place in places), {})

    entry, in_suite = file.suites[name], ("suites", name)
    runs, data, seeds = {}, {}, dict[str, list[str]]()
    for run in entry.runs:
        lineage = _lineage(entry, run)
        scopes = ((), in_suite, *((*in_suite, "runs", each) for each in reversed(lineage)))
        values = {key: resolve(*((*scope, key) for scope in scopes)) for key in _Settings.model_fields}
        corpus = next(filter(None, (entry.runs[each].corpus for each in lineage)))
        if entry.needs_gpu and values["machine"].get("device", "auto") == "auto":
            values["machine"]["device"] = "cuda"
        runs[run] = Run(corpus=corpus, **values)
        for section, key, value, wrong, why in (
            ("model", "positions", "words", corpus in file.corpora, f"for parsers, and {run} translates"),
            ("search", "precision", "int8", runs[run].machine.device == "cuda", f"for CPUs, and {run} uses a GPU"),
        ):
            if wrong and values[section].get(key) == value:
                set_at = [(*scope, section, key) for scope in scopes]
                where = next(keys for keys in set_at for source in sources if _get(source.values, keys) == value)
                raise InputError(_locate(sources, where, f"{value} is {why}"))
        places = (("data",), (*in_suite, "data"), (*in_suite, "data_by_corpus", corpus))
        data[corpus] = DataSettings(**resolve(*places))
        count = next(filter(None, (entry.runs[each].seeds for each in lineage)), 1)
        repeats = {f"{run}-seed{other.train.seed}": other for other in map(runs[run].reseeded, range(1, count))}
        for taken in sorted(repeats.keys() & entry.runs.keys()):
            raise InputError(_locate(sources, (*in_suite, "runs", taken), f"a seed of {run} has this name"))
        runs |= repeats
        seeds |= {run: [run, *repeats]} if repeats else {}
    in_use = [run.model_dump() | {"data": data[run.corpus].model_dump()} for run in runs.values()]
    notes = [
        _locate(sources, (section, key), f"has no effect here, because suites.{name} sets its own")
        for section in _Recipe.model_fields
        for key, value in getattr(file, section).changed().items()
        if all(settings[section][key] != value for settings in in_use)
    ]
    if len(configs := [source for source in sources if source.name.endswith("config.yaml")]) == 2:
        notes += _overridden_unawares(configs[0], configs[1], in_suite)
    for used in data.keys() - file.corpora:
        bank = file.treebanks[used]
        if bank.agreement and not bank.folder:
            parser = runs.get(bank.agreement.run)
            if not parser or parser.corpus != bank.adds_to:
                why = f"suites.{name} has no run {bank.agreement.run} whose corpus is {bank.adds_to}"
                raise InputError(_locate(sources, ("treebanks", used, "agreement", "run"), why))
    catalog = {key: getattr(file, key) for key in Catalog.model_fields}
    baselines = {run: given.like for run, given in entry.runs.items() if given.like}
    return Suite(
        name=name, about=entry.about, data=data, runs=runs, baselines=baselines, seeds=seeds, notes=notes, **catalog
    )


def _lineage(suite: _SuiteEntry, run: str) -> list[str]:
    """The run, the one that it is `like`, and so on. It ends before a name that is unknown or comes again."""
    runs = [run]
    while (like := suite.runs[runs[-1]].like) and like in suite.runs and like not in runs:
        runs.append(like)
    return runs


def _overridden_unawares(packaged: _Source, own: _Source, in_suite: Keys) -> list[str]:
    """A copy of an earlier release's config.yaml lacks the newer runs, and its other settings beat theirs."""
    runs, listed = (_get(source.values, (*in_suite, "runs")) or {} for source in (packaged, own))
    return [
        f"{own.name} does not list {run}, and overrides its own settings. Copy its entry from {packaged.name}."
        for run, entry in runs.items()
        if len(runs.keys() & listed.keys()) > len(runs) / 2
        and run not in listed
        and any(
            _get(own.values, (*scope, section, key)) not in (None, value)
            for scope in ((), in_suite)
            for section in ("model", "train", "search")
            for key, value in (entry.get(section) or {}).items()
        )
    ]


def _read(path: Path) -> _Source:
    """Scalars stay strings until a setting's type is known: YAML would take 010 for 8 and `no` for false."""
    source = _Source(str(path))

    def build(node: yaml.Node, keys: Keys) -> Any:
        if len(keys) > 10:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: nested too deeply.")
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*keys, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        mapping = {}
        for key_node, value in node.value:
            key, line = str(key_node.value), key_node.start_mark.line + 1
            if key in mapping:
                raise InputError(f"{path}, line {line}: {key} is already set on line {source.lines[*keys, key]}.")
            source.lines[*keys, key] = line
            mapping[key] = build(value, (*keys, key))
        return mapping

    content = path.read_bytes()
    try:
        root = yaml.compose(content.decode("utf-8").translate(_AS_TYPED), yaml.SafeLoader)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply.") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: holds control characters, as UTF-16 does. Save the file as UTF-8.") from None
    values = build(root, ()) if root else None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}, line 1: expected `key: value` lines.")
    source.values = values or {}
    return source


def _with_nulls(value: Any) -> Any:
    """Snakemake hands over every nested --config value as a string."""
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    return None if value == "null" else value


def _merge(base: Any, over: Any) -> Any:
    if isinstance(over, dict):
        base = base if isinstance(base, dict) else {}
        # A heading with nothing under it changes nothing.
        empty = {key for key, value in over.items() if value is None and key in _Recipe.model_fields}
        return base | {key: _merge(base.get(key), value) for key, value in over.items() if key not in empty}
    return base if over is None and isinstance(base, dict) else over


def _get(values: Any, keys: Keys) -> Any:
    return reduce(lambda found, key: found.get(key) if isinstance(found, dict) else None, keys, values)


def _cross_check(file: _File) -> tuple[Keys, str] | None:
    """The first entry that names something which is not there."""
    if file.suite not in file.suites:
        return ("suite",), f"there is no suite {file.suite!r}; the suites are {', '.join(file.suites)}"
    for name, entry in file.suites.items():
        if name == "published":
            return ("suites", name), "results/published is kept for the project's own figures"
        named: dict[Keys, str] = {}
        for run, given in entry.runs.items():
            here, first = ("suites", name, "runs", run), _lineage(entry, run)[-1]
            if given.like and given.like not in entry.runs:
                return (*here, "like"), f"there is no run {given.like!r}; the runs are {', '.join(entry.runs)}"
            if entry.runs[first].like == run:
                return (*here, "like"), "this leads back to the run itself"
            if not (given.like or given.corpus):
                return here, "give its `corpus`, or the run that it is `like`"
            named |= {("runs", run, "corpus"): given.corpus} if given.corpus else {}
        for keys, used in (named | {("data_by_corpus", used): used for used in entry.data_by_corpus}).items():
            if used not in (known := [*file.corpora, *file.treebanks]):
                problem = f"there is no corpus {used!r}; the corpora are {', '.join(known)}"
                return ("suites", name, *keys), problem
    return check_corpora(file) or check_treebanks(file)


def _explain(detail: ErrorDetails) -> str:
    if detail["type"] == "missing":
        return "this key is required"
    if detail["type"] in ("model_type", "dict_type"):
        return f"expected indented `key: value` lines, not {detail['input']!r}"
    if detail["loc"][-1] == "seeds" and isinstance(detail["input"], list):
        return "should be how many, such as 3; they count up from train.seed"
    if detail["type"] != "extra_forbidden":
        return f"{detail['msg'].replace('Input should', 'should')}, not {detail['input']!r}"
    kind: Any = _File
    for key in detail["loc"][:-1]:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        kind = kind.model_fields[key].annotation if is_model else get_args(kind)[-1]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    known = list(kind.model_fields)
    close = difflib.get_close_matches(str(detail["loc"][-1]), known, 1)
    return f"unknown key; did you mean {close[0]}" if close else f"unknown key; the keys here are {', '.join(known)}"


def _locate(sources: list[_Source], keys: Keys, problem: str) -> str:
    """Name the last source that has this key or, failing that, the nearest key above it."""
    message = f"{'.'.join(map(str, keys))}: {problem}{'?' if 'did you mean' in problem else '.'}"
    for depth in range(len(keys), 0, -1):
        for source in reversed(sources):
            if line := source.lines.get(keys[:depth]):
                return f"{source.name}, line {line}: {message}"
            if not source.lines and _get(source.values, keys[:depth]) is not None:
                return f"{source.name}: {message}"
    return message
