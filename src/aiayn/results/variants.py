"""How one run differs from another, in settings and in a few words."""

from collections.abc import Mapping

from pydantic import JsonValue

from aiayn.config.settings import ModelSettings
from aiayn.config.suite import Run, Suite

_MODELS = {"en-de-base": "base", "en-de-big": "big"}


def settings(run: Run) -> dict[str, JsonValue]:
    """The settings in which two of Table 3's rows can differ. It averages nothing, so those settings are left out."""
    train = run.train.model_dump(exclude={"average_last", "checkpoint_every"})
    return run.model.model_dump(mode="json") | train | run.search.model_dump(exclude={"precision"})


def changes(run: Run, base: Run) -> dict[str, JsonValue]:
    of_base = settings(base)
    return {key: value for key, value in settings(run).items() if value != of_base[key]}


def listing(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def differences(suite: Suite, run: str, baseline: str) -> str:
    """All that sets a run apart from its baseline, under the config's keys."""
    ours, theirs = (suite.settings_of(name) | {"corpus": suite.runs[name].corpus} for name in (run, baseline))
    members = suite.runs[run].members
    ensemble = {"ensemble": ",".join(members)} if members != suite.runs[baseline].members else {}
    return listing(ensemble | {key: value for key, value in ours.items() if value != theirs[key]})


def name(run: str, changed: Mapping[str, JsonValue], base: ModelSettings) -> str:
    """A few words for a row of Table 3, from the settings that it changes. Failing that, the name of its run."""
    if run in _MODELS:
        return _MODELS[run]
    if changed.keys() & {"h", "d_model"} and changed.get("d_k") == changed.get("d_v"):
        # The size of a head follows from their number and from the width, and so goes without saying.
        changed = {key: value for key, value in changed.items() if key not in ("d_k", "d_v")}
    match list(changed.items()):
        case [("h", heads)]:
            return "one head" if heads == 1 else f"{heads} heads"
        case [("d_k", int(size))]:
            return f"{'smaller' if size < base.d_k else 'larger'} keys ({size})"
        case [("N", layers)]:
            return "one layer" if layers == 1 else f"{layers} layers"
        case [("d_model", int(width))]:
            return f"{'narrower' if width < base.d_model else 'wider'} ({width})"
        case [("d_ff", int(width))]:
            return f"{'narrower' if width < base.d_ff else 'wider'} feed-forward ({width})"
        case [("dropout", rate)]:
            return f"dropout {rate}" if rate else "no dropout"
        case [("label_smoothing", rate)]:
            return f"smoothing {rate}" if rate else "no smoothing"
        case [("positions", kind)]:
            return f"{kind} positions"
    return run
