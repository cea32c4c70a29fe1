"""Which stages do not hold what they would make now, and why. Stamps decide, and file dates count for nothing."""

from collections.abc import Collection, Mapping
from enum import StrEnum

from aiayn.pipeline import caches, stamps
from aiayn.pipeline.graph import Graph
from aiayn.pipeline.stage import STAMP, AnyStage
from aiayn.pipeline.stamps import Stamp


class Reason(StrEnum):
    UNFINISHED = "unfinished"
    SETTINGS = "settings-changed"
    DAMAGED = "files-damaged"
    INPUT = "input-changed"  # An input has been made anew, with other content than this stage read.
    CODE = "code-changed"
    FORCED = "forced"
    INTERRUPTED = "interrupted"  # Snakemake did not see its job end, and will run it again.
    REHEARSAL = "rehearsal"
    FOLLOWS = "follows"  # It is right for the inputs that are there, but one of those is about to change.


Reasons = dict[AnyStage, Reason]
# After these, a stage may hold other content under the same recipe. After the others, it is expected not to.
_MAY_CHANGE = (Reason.INPUT, Reason.CODE, Reason.FORCED, Reason.FOLLOWS)


def judge(graph: Graph, asked: Mapping[AnyStage, Reason] = {}, only: Collection[str] | None = None) -> Reasons:
    """The stages that are not current. `asked` adds those that must run for a reason that no stamp shows.

    A published copy has `only` some of the files. Nothing in it can be made again, so its code is not judged.
    """
    found = {stage: stamps.read(stage.folder) for stage in graph.stages.values()}
    own = {stage: asked.get(stage) or _why_stale(stage, found, graph.suite.verify, only) for stage in found}
    outputs = {stage for evaluation in graph.evaluations.values() for stage in evaluation.stages}
    # No two trainings end with the same files. So if one model needs its training again, the others follow.
    needed = {stage.inputs["training"] for stage in found if own[stage] and "training" in stage.inputs}

    reasons: Reasons = {}

    def will_change(stage: AnyStage, reader: AnyStage) -> bool:
        if stage not in reasons:
            return False
        if reasons[stage] in _MAY_CHANGE or (stage in needed and only is None):
            return True
        return stage in outputs and not reader.kind.costly

    for stage in found:
        reason = own[stage]
        if not reason and any(will_change(upstream, stage) for upstream in stage.inputs.values()):
            reason = Reason.FOLLOWS
        if reason:
            reasons[stage] = reason
    return reasons


def _why_stale(
    stage: AnyStage, found: dict[AnyStage, Stamp | None], verify: bool, only: Collection[str] | None
) -> Reason | None:
    stamp = found[stage]
    if not stamp:
        return Reason.DAMAGED if (stage.folder / STAMP).exists() else Reason.UNFINISHED
    if only is None and not any(path.exists() for path in stage.outputs):
        return Reason.UNFINISHED
    if stamp.recipe != stage.recipe:
        return Reason.SETTINGS
    if stamp.damaged_files(stage.folder, caches.fresh_checksum if verify else caches.checksum, only):
        return Reason.DAMAGED
    for name, upstream in stage.deciding_inputs.items():
        # An input may be absent, as when downloads are deleted. It may not differ from the one that was read.
        theirs = found[upstream]
        if theirs and theirs.recipe == upstream.recipe and theirs.digest != stamp.made_from.get(name):
            return Reason.INPUT
    if only is None and not stage.kind.costly and has_other_code(stage, stamp):
        return Reason.CODE
    return None


def has_other_code(stage: AnyStage, stamp: Stamp) -> bool:
    return stamp.code != stage.kind.code_version(stage.settings)
