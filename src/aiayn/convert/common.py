"""What the exports share: which models they can express, and how they write their folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiayn.data.trees.vocabulary import TreeVocabulary
from aiayn.errors import InputError
from aiayn.models.folder import StoredModel

# An export's list of the model's settings that it can express: the values that it knows, or ANY. A setting that is not
# listed must be at its default, so one that a researcher adds is refused until the export has been taught it.
Supported = dict[str, tuple[object, ...] | None]
ANY = None
SUPPORTED_BY_BOTH: Supported = {
    "architecture": ("transformer",),
    "norm": ("post", "pre"),
    "activation": ("relu", "gelu", "swish"),
    "scale_attention": (True,),
    **dict.fromkeys(("N", "d_model", "d_ff", "h", "d_k", "d_v", "dropout", "attention_dropout"), ANY),
    **dict.fromkeys(("kernel", "blocks", "unfolding"), ANY),  # A Transformer ignores these.
}


def obstacle(stored: StoredModel, supported: Supported) -> str | None:
    """Why an export cannot express the model, or None if it can."""
    if len(stored.members) > 1:
        return "it is an ensemble. Export its members"
    if isinstance(stored.vocabulary, TreeVocabulary):
        return "it is a parser, whose search is held to well-formed trees"
    c = stored.members[0].settings
    for name, value in c:
        known = supported.get(name, (type(c).model_fields[name].default,))
        if known is not None and value not in known:
            return f"model.{name} is {value}, and this export supports only {' or '.join(map(str, known))}"
    if not c.d_k == c.d_v == c.d_model / c.h:
        return f"it has d_k = {c.d_k} and d_v = {c.d_v}, and both must be d_model / h = {c.d_model} / {c.h}"
    return None


def check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new folder, or an empty one.")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a folder to write to, whose files then move to `folder`. A failure leaves that empty."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        yield Path(scratch)
        for path in list(Path(scratch).iterdir()):
            path.replace(folder / path.name)
