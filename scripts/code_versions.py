"""Records in src/aiayn/code_versions.json whether an edit to the code changes users' stored results.

    python scripts/code_versions.py [KIND ...]

Name the kinds of stage whose results the edit changes, such as `score` or "decode trees". Users' results of those kinds
will be rebuilt or, for `train`, flagged. Results of every other kind stay current, so first make sure that the edit
does not change them.
"""

import argparse
import json

from aiayn import code_version
from aiayn.files import read_json
from aiayn.models.architectures import ARCHITECTURES, source_files
from aiayn.pipeline.stages import KINDS
from aiayn.pipeline.stages.studies import TIME_LAYERS


def digests() -> dict[str, str]:
    """The digest of the current code for each kind of stage. A kind that runs a model has one per architecture."""
    found = {}
    for name, kind in KINDS.items():
        if kind.uses_model and kind is not TIME_LAYERS:  # Table 1 uses layers of every architecture at once.
            for architecture in ARCHITECTURES:
                found[f"{name}: {architecture}"] = code_version.digest((*kind.code, *source_files(architecture)))
        else:
            found[name] = code_version.digest(kind.code)
    return found


def record(changed: list[str]) -> None:
    before, after = read_json(code_version.KNOWN), {}
    for name, digest in digests().items():
        is_same = name in before and name.partition(":")[0] not in changed
        after[name] = {"digest": digest, "same_as": before[name]["same_as"] if is_same else digest}
    code_version.KNOWN.write_text(json.dumps(after, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("changed", nargs="*", metavar="KIND")
    changed = parser.parse_args().changed
    if unknown := set(changed) - KINDS.keys():
        parser.error(f"there is no kind {unknown.pop()!r}; the kinds are {', '.join(KINDS)}")
    record(changed)
