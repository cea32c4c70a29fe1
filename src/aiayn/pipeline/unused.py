"""What the store holds that no run has in use, for `aiayn status` and `aiayn clean`."""

from pathlib import Path
from typing import NamedTuple

from aiayn.pipeline import changes, stamps
from aiayn.pipeline.outcomes import Outcomes
from aiayn.pipeline.store import WEIGHTS, Entry, Identity
from aiayn.training import checkpoints


class Unused(NamedTuple):
    run: str
    kind: str  # "model", "checkpoints" or "trees".
    folder: Path
    about: str
    may_be_needed: bool = False  # It is then never removed.

    @property
    def bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


def _about(outcomes: Outcomes, run: str, entry: Entry) -> str:
    """How a stored model differs from what its run's settings are now."""
    if not entry.record.identity or not entry.is_intact():
        return "damaged"
    if run not in outcomes.layout.trainings:
        return "its run is gone, or uses other runs' models"
    differing = changes.differing(entry.record.settings, outcomes.layout.trainings[run].deciding)
    shown = [f"{key}={old}" for key, (old, _) in differing.items() if key.startswith(("model.", "train."))]
    return ", ".join(shown) or ("other data" if differing else "replaced by a new training")


def _in_use(outcomes: Outcomes) -> list[Entry]:
    """The stored copies of all that lies under runs/. Its runs may be missing only from this command's config."""
    store, runs = outcomes.store, outcomes.layout.results / "runs"
    folders = [*(entry.folder for entry in store.in_runs.values() if entry.is_intact()), *runs.glob("**/training/")]
    finished = [folder for folder in folders if (stamp := stamps.read(folder)) and not stamp.damaged_files(folder)]
    return [entry for entry in map(store.copy_of, finished) if entry]


def find(outcomes: Outcomes) -> list[Unused]:
    layout, store, in_use = outcomes.layout, outcomes.store, _in_use(outcomes)
    wanted: dict[str, Identity] = {}  # By run. Until a run's data is made, its key is not known.
    for name, training in layout.trainings.items():
        inputs = [output for output in layout.data[name] if output]
        if all(map(outcomes.is_current, inputs)):
            wanted[name] = Identity.of(training.settings, *(output.folder for output in inputs))
    needed = [store.finished(identity, name) for name, identity in wanted.items()]
    undecided = [training.deciding for name, training in layout.trainings.items() if name not in wanted]
    has_all_trees = all(map(outcomes.is_current, layout.of_step("agree_on_trees")))

    found = []
    for entry in (entry for entry in store.entries() if entry not in in_use):
        record, run = entry.record, max(entry.record.used, key=entry.record.used.__getitem__, default="")
        is_trees = "train.symbols" in record.files
        if is_trees:
            may_be_needed, about = not has_all_trees, "from other parsers, text or settings"
        else:
            # An earlier release recorded no data settings, so any run whose key is unknown may need its models.
            alike = [
                each
                for each in undecided
                if "corpus" not in record.settings or changes.may_train_alike(record.settings, each)
            ]
            fits = entry in needed or bool(alike)
            may_be_needed, about = fits and bool(record.identity), _about(outcomes, run, entry)
        about = "Kept: the current config may need it." if may_be_needed else about
        found.append(Unused(run, "trees" if is_trees else "model", entry.folder, about, may_be_needed))
    found += [
        Unused("", "model", path, "a copy that was interrupted") for path in sorted(store.root.glob(".*.partial"))
    ]

    keys = [key for identity in wanted.values() for key in identity.keys]
    keys += [entry.record.identity.key for entry in in_use if entry.record.identity and WEIGHTS in entry.record.files]
    resumable = checkpoints.folders_of(store.checkpoints, keys)
    for folder in sorted(set(store.checkpoints.glob("[!.]*/")) - set(resumable)):
        # A saved state does not say whose it is, so it is left alone while any run's key is unknown.
        about = "Kept: the current config may need it." if undecided else "of another training"
        found.append(Unused("", "checkpoints", folder, about, may_be_needed=bool(undecided)))
    return found
