"""Which runs are compared, by which test, and what the interval of a change lets us say."""

from collections.abc import Iterable
from dataclasses import dataclass

from aiayn.metrics import bootstrap, comparison
from aiayn.metrics.comparison import Difference, System
from aiayn.results import paper
from aiayn.results.frame import AVERAGED, LAST, Results, Selection
from aiayn.steps.common import SCORED

UNCLEAR = "unclear"
FINDINGS = ("better", "worse", "same", UNCLEAR)
# Two scores count as the same within this many points of BLEU or F1. It is about the size of the smaller effects
# that the paper reads from its Table 3.
MARGIN = 0.5


@dataclass(frozen=True)
class Comparison:
    ours: System
    theirs: System
    difference: Difference

    @property
    def fewest_seeds(self) -> int | None:
        return min((system.seeds for system in (self.ours, self.theirs) if not system.is_fixed), default=None)

    @property
    def finding(self) -> str:
        low, high = self.difference.interval
        if not self.difference.covers_seeds:
            return UNCLEAR
        if low > 0 or high < 0:
            return "better" if low > 0 else "worse"
        return "same" if low > -MARGIN and high < MARGIN else UNCLEAR

    @property
    def p_over_sentences(self) -> float:
        """That of sacreBLEU's paired bootstrap test, which papers often quote."""
        return bootstrap.compare(self.ours.mean, self.theirs.mean)[1]


def _have_same_sentences(results: Results, groups: Iterable[str], selection: Selection) -> bool:
    return len({references for group in groups for references in results.seeds(group, selection).references}) == 1


def planned(
    results: Results, ours: str, theirs: str, selection: Selection, table: Iterable[str] = ()
) -> Comparison | None:
    """A comparison that the paper makes. None until both are finished, or if they have different sentences."""
    seeds = {group: results.seeds(group, selection) for group in (ours, theirs, *table)}
    if seeds[ours].empty or seeds[theirs].empty or not _have_same_sentences(results, (ours, theirs), selection):
        return None
    references = seeds[ours].references.iloc[0]
    if selection.metric == "perplexity":  # Perplexities are compared as ratios.
        seeds = {group: rows for group, rows in seeds.items() if rows.value.lt(float("inf")).all()}
        systems = {group: System.of_logarithms(rows.value) for group, rows in seeds.items()}
    else:
        systems = {group: results.system(rows) for group, rows in seeds.items()}
    if ours not in systems or theirs not in systems:
        return None
    others = [
        system
        for group, system in systems.items()
        if group not in (ours, theirs) and set(seeds[group].references) == {references}
    ]
    return Comparison(systems[ours], systems[theirs], comparison.pooled(systems[ours], systems[theirs], others))


def averaging(results: Results, group: str, split: str) -> Comparison | None:
    """The average of a run's last checkpoints against the last alone, on the seeds that have both."""
    averaged, last = (results.seeds(group, Selection(split, checkpoint=each)) for each in (AVERAGED, LAST))
    averaged, last = averaged[averaged.run.isin(last.run)], last[last.run.isin(averaged.run)]
    if averaged.empty:
        return None
    ours, theirs = results.system(averaged), results.system(last)
    return Comparison(ours, theirs, comparison.seed_by_seed(ours, theirs))


def rivals(results: Results) -> list[str]:
    """The Transformer that the rivals are set against, and then the runs of other architectures on its corpus."""
    runs = {group: results.suite.runs[group] for group in results.groups}
    base = next((name for name in paper.RIVALS if name in runs), None)
    if not base:
        return []
    others = [
        name
        for name, run in runs.items()
        if run.corpus == runs[base].corpus
        and run.model.architecture != runs[base].model.architecture
        and not run.takes_model_from
    ]
    return [base, *others]


def groups_on(results: Results, corpus: str, test: str) -> list[str]:
    """The runs and outside systems that are to be scored on a set."""
    runs = results.suite.runs
    own = [group for group in results.groups if runs[group].corpus == corpus and test in SCORED]
    others = [each.run for each in results.facts.sets if (each.corpus, each.set) == (corpus, test)]
    return list(dict.fromkeys([*own, *(run for run in others if run not in runs or run in results.groups)]))


def baseline(results: Results, group: str, corpus: str, test: str) -> str | None:
    """The run that it is `like`, or its parent, or else the first on the set. The paper's own runs need none here."""
    groups, run = groups_on(results, corpus, test), results.suite.runs.get(group)
    if run and test in SCORED and group in paper.RIVALS.get(run.baseline or "", {}):
        return None
    if run and run.baseline:
        named = results.suite.runs[run.baseline].group
        if named in groups or (test in SCORED and corpus == run.corpus):
            return named
    parent = run and (run.parent_run or f"{group}/parent")
    if parent in groups:
        return parent
    is_a_parent = group.endswith("/parent") or (run and run.corpus != corpus)
    if is_a_parent or group == groups[0] or (run and results.beside_paper and test in SCORED):
        return None
    return groups[0]


def unfinished_seeds(results: Results, group: str) -> list[str]:
    """A run with `seeds` is neither shown nor compared as a variant until it has none of these."""
    return [run for run in results.suite.seeds.get(group, []) if run not in results.finished]


def _own_comparison(results: Results, ours: str, theirs: str, selections: list[Selection], count: int) -> Comparison:
    seeds = [results.seeds(group, selection) for group, selection in zip((ours, theirs), selections, strict=True)]
    runs = results.suite.runs
    models = [rows.run.map(lambda run: (run in runs and runs[run].model_of) or run) for rows in seeds]
    if shared := set(models[0]) & set(models[1]):  # A search variant has its baseline's models.
        first, second = (results.system(rows[of.isin(shared)]) for rows, of in zip(seeds, models, strict=True))
        return Comparison(first, second, comparison.seed_by_seed(first, second, count))
    first, second = map(results.system, seeds)
    if ours in runs and runs[ours].members and set(runs[ours].members) <= set(seeds[1].run):
        # This ensemble has no luck of its own: its models are the very seeds that it is compared with.
        first = System(first.scores, is_fixed=True)
    return Comparison(first, second, comparison.welch(first, second, count))


def with_baselines(results: Results, selection: Selection) -> dict[str, Comparison]:
    """Each finished run and system on a set against its baseline, by Welch's test, allowing for their number."""
    pairs = {}
    for group in groups_on(results, selection.corpus, selection.set):
        theirs = baseline(results, group, selection.corpus, selection.set)
        if not theirs or unfinished_seeds(results, group) or unfinished_seeds(results, theirs):
            continue
        # A baseline may have another corpus with the same sentences, as when only the vocabulary is varied.
        is_on_the_set = theirs in groups_on(results, selection.corpus, selection.set)
        selections = [selection, selection if is_on_the_set else selection._replace(corpus="")]
        references = [set(results.seeds(*side).references) for side in zip((group, theirs), selections, strict=True)]
        if references[0] and references[0] == references[1]:
            pairs[group] = theirs, selections
    return {group: _own_comparison(results, group, *pair, len(pairs)) for group, pair in pairs.items()}
