"""What the demo's last screen adds for a newcomer: some of its outputs, and the commands to try next."""

import shlex
import shutil
import sys
from pathlib import Path

from aiayn.pipeline.outcomes import Outcomes
from aiayn.report.text import table

_WIDTH, _SENTENCES = 100, 3
TRANSLATOR, PARSER = "en-de-base", "parse-gold"


def _first_that_fit(outcomes: Outcomes, run: str, outputs: str, count: int) -> list[tuple[str, str]]:
    """The first test sentences that fit on a line of the screen, and the run's output for each."""
    evaluation = outcomes.layout.evaluations.get(run)
    if not (evaluation and outcomes[run] and outcomes.is_current(evaluation.references)):
        return []
    files = (evaluation.sources("test"), evaluation.text.folder / outputs)
    pairs = zip(*(path.read_text("utf-8").splitlines() for path in files), strict=False)
    return [pair for pair in pairs if max(map(len, pair)) <= _WIDTH - len("English  ")][:count]


def samples(outcomes: Outcomes) -> str:
    rows = []
    for source, output in _first_that_fit(outcomes, TRANSLATOR, "test.de", _SENTENCES):
        rows += [["English", source], ["German", output]]
    for _, tree in _first_that_fit(outcomes, PARSER, "test.constrained.trees", 1):
        rows.append(["A tree", tree])
    return table(rows) if rows else ""


def next_commands(outcomes: Outcomes) -> str:
    if not outcomes[TRANSLATOR]:
        return ""
    # `make demo` runs the command without activating its environment.
    script = Path(sys.argv[0])
    is_beside_us = not shutil.which("aiayn") and script.name == "aiayn" and script.absolute().is_relative_to(Path.cwd())
    aiayn = shlex.quote(str(script.absolute().relative_to(Path.cwd()))) if is_beside_us else "aiayn"
    model = outcomes.layout.evaluations[TRANSLATOR].model.folder
    lines = [
        "Next, translate a sentence, train on real text, or see what the paper's own runs would take:",
        f'  echo "The old dog has seen a cat." | {aiayn} translate {model}',
        f"  {aiayn} reproduce small en-de-base",
        f"  {aiayn} reproduce paper -n",
    ]
    return "\n".join(lines)
