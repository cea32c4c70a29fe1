"""Which runs are seeds of one another, and their scores as one system."""

from collections.abc import Sequence
from typing import Any

from aiayn.config.suite import Run
from aiayn.metrics.comparison import Pair, System
from aiayn.pipeline.layout import Layout
from aiayn.report import table3_rows
from aiayn.report.results import Results


def _but_for_the_seed(run: Run, last: bool) -> list[Any]:
    settings = table3_rows.settings(run) | {"seed": None}
    averaging = None if last else (run.table, run.train.average_last, run.train.checkpoint_every)
    return [run.corpus, run.parent_folder, settings, averaging]


def repeats(layout: Layout, *, last: bool = False) -> dict[str, str]:
    """Maps each run that repeats an earlier one with another `train.seed` to that run.

    With `last`, these are Table 3's rows, which may also differ in how they average. Elsewhere, a run that is `like`
    another is meant to be compared with it, and so is no repeat.
    """
    runs = layout.runs
    names = layout.table3 if last else [name for name, run in runs.items() if not (run.baseline or run.seed_of)]
    settings = {name: _but_for_the_seed(runs[name], last) for name in names if not runs[name].takes_model_from}
    firsts = {name: next(other for other in settings if settings[other] == settings[name]) for name in settings}
    return {name: first for name, first in firsts.items() if runs[name].train.seed != runs[first].train.seed}


def further(layout: Layout) -> set[str]:
    """The runs that are a second or later seed of another. They count in its mean, and have no row of their own."""
    return {name for name, run in layout.runs.items() if run.seed_of} | repeats(layout).keys()


def choices(layout: Layout, run: str, *, last: bool = False) -> tuple[list[str], list[str]]:
    """The runs that are seeds of `run`: with its repeats, and then without them. No seed is there twice."""
    own = layout.suite.seeds.get(run, [run])
    by_seed: dict[int, str] = {}
    for name in (*own, *(name for name, first in repeats(layout, last=last).items() if first == run)):
        by_seed.setdefault(layout.suite.runs[name].train.seed, name)
    return list(by_seed.values()), own


def finished(results: Results, run: str, *, last: bool = False) -> list[str]:
    """The keys in `results.outcomes` of the run's seeds, or with `last` of their last checkpoints.

    The seeds that finish first, or do not diverge, are a biased sample. So the first seed stands alone until all are
    finished.
    """
    layout = results.layout
    for names in (*choices(layout, run, last=last), [run]):
        keys = [layout.last[name] for name in names] if last else names
        if all(results.outcomes[key] for key in keys):
            return keys
    return []


def system(results: Results, names: Sequence[str], split: str, kind: str) -> System | None:
    """The scores of these seeds, or None if any lacks its sentences' counts."""
    scores = [score for name in names if (score := results.estimate(name, split, kind))]
    return System(scores) if names and len(scores) == len(names) else None


def pair(layout: Layout, systems: dict[str, tuple[list[str], System]], ours: str, theirs: str) -> Pair:
    """Two of the `systems`, each of which is given with the names of its seeds. The others are their peers."""

    def runs(name: str) -> list[str]:
        return [layout.evaluations[seed].run for seed in systems[name][0]]

    def models(name: str) -> list[str]:
        return [layout.runs[run].model_of or run for run in runs(name)]

    def of_models(name: str, wanted: list[str]) -> System:
        scores = dict(zip(models(name), systems[name][1].scores, strict=True))
        return System([scores[model] for model in wanted])

    if shared := [model for model in models(ours) if model in models(theirs)]:
        return Pair(of_models(ours, shared), of_models(theirs, shared)).seed_by_seed()
    system = systems[ours][1]
    members = {member for run in runs(ours) for member in layout.runs[run].members}
    if members and members <= set(runs(theirs)):
        # This ensemble has no luck of its own: its models are the very seeds that it is compared with.
        system = System(system.scores, is_fixed=True)
    # A search variant has its baseline's models, so its seeds would be counted twice.
    peers, seen = [], {*models(ours), *models(theirs)}
    for name in systems:
        if seen.isdisjoint(models(name)):
            peers.append(systems[name][1])
            seen.update(models(name))
    return Pair(system, systems[theirs][1], peers)
