"""Times what users call, as whole commands and from Python, beside the fastest other program that does the same job.

    python benchmarks/commands.py MODEL SOURCES REFERENCES [--project FOLDER] [--parser MODEL] [--only WORD...]

MODEL is a trained translator with Moses tokens, and the two files are a few thousand lines of parallel text. FOLDER
holds a finished `small` run, whose plan, status, report and steps are then timed too. The programs take turns, and
each figure is a median over the rounds. Use a quiet machine.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PYTHON = [sys.executable]
AIAYN = [*PYTHON, "-m", "aiayn"]
CALLS = 200
# Prints the seconds of one call. Each call gets `size` lines, and the first few are not counted.
IN_PYTHON = """
import sys, time, warnings
warnings.simplefilter("ignore")
{load}
lines = open(sys.argv[1], encoding="utf-8").read().splitlines()[:{count}]
model.translate(lines[-3:])
calls = [lines[start : start + {size}] for start in range(0, len(lines), {size})]
began = time.perf_counter()
for call in calls:
    model.translate(call)
print((time.perf_counter() - began) / len(calls))
"""


class Case(NamedTuple):
    name: str
    ours: list[object]
    peer: list[object] | None = None
    stdin: Path | None = None
    folder: Path | None = None
    times_itself: bool = False


def measure(command: list[object], case: Case) -> tuple[float, float]:
    """The seconds, and the peak memory in MB."""
    with Path(case.stdin or os.devnull).open("rb") as stdin, tempfile.TemporaryFile() as output:
        with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as errors:
            began = time.perf_counter()
            words = list(map(str, command))
            process = subprocess.Popen(words, stdin=stdin, stdout=output, stderr=errors, cwd=case.folder or empty)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                errors.seek(0)
                sys.exit(f"{shlex.join(words)} failed:\n{errors.read().decode()}")
        output.seek(0)
        return float(output.read()) if case.times_itself else seconds, usage.ru_maxrss / 1024


def first_lines(path: Path, count: int, folder: Path) -> Path:
    part = folder / f"{count}-{path.name}"
    part.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))
    return part


def with_a_model(model: Path, sources: Path, references: Path, folder: Path) -> Iterator[Case]:
    subprocess.run([*AIAYN, "export", model, folder / "export"], check=True, capture_output=True)
    config, search = (json.loads((model / name).read_bytes()) for name in ("config.json", "search.json"))
    settings = [
        folder / "export",
        config["source_language"],
        config["target_language"],
        search["beam"],
        search["alpha"],
    ]
    peer, lines = [*PYTHON, HERE / "ctranslate2_program.py", *settings], len(sources.read_bytes().splitlines())

    yield Case("`import torch` alone", [*PYTHON, "-c", "import torch"])
    for count, label in ((1, "one line"), (lines, f"{lines:,} lines")):
        yield Case(
            f"`translate`, {label}", [*AIAYN, "translate", model], [*peer, 1], first_lines(sources, count, folder)
        )
    for count, label in ((1, "one line"), (1000, "1,000 lines")):
        pair = [first_lines(path, count, folder) for path in (sources, references)]
        yield Case(f"4-best lists, {label}", [*AIAYN, "translate", model, "--n-best", 4], [*peer, 4], pair[0])
        yield Case(f"An ensemble of two, {label}", [*AIAYN, "translate", model, model], None, pair[0])
        yield Case(
            f"`score-pairs`, {label}",
            [*AIAYN, "score-pairs", model, "--source", pair[0], "--target", pair[1]],
            [*peer, 1, *pair],
        )

    of_peer = f"model = Peer(*{list(map(str, settings))})"
    loads = [
        f"import aiayn; model = aiayn.load({str(model)!r})",
        f"sys.path.append({str(HERE)!r}); from ctranslate2_program import Peer; {of_peer}",
    ]
    for name, count, size in (("one sentence", CALLS, 1), ("1,000 sentences", 1000, 1000)):
        ours, theirs = ([*PYTHON, "-c", IN_PYTHON.format(load=load, count=count, size=size), sources] for load in loads)
        yield Case(f"A Python call with {name}", ours, theirs, times_itself=True)

    # The references stand in for outputs, each with its first word left out.
    outputs = folder / "outputs"
    outputs.write_bytes(b"".join(line.split(b" ", 1)[-1] for line in references.read_bytes().splitlines(keepends=True)))
    for count, label in ((1, "one line"), (3000, "3,000 lines")):
        output, reference = (first_lines(path, count, folder) for path in (outputs, references))
        ours = [*AIAYN, "score", output, reference, "--lang", config["target_language"]]
        yield Case(
            f"`score`, {label}", ours, [*PYTHON, "-m", "sacrebleu", reference, "-i", output, "-m", "bleu", "chrf"]
        )
    languages = ["--source-lang", config["source_language"], "--target-lang", config["target_language"], "--force"]
    yield Case(f"`init`, {lines:,} pairs", [*AIAYN, "init", "project", sources, references, *languages])


def with_a_parser(parser: Path, sources: Path, folder: Path) -> Iterator[Case]:
    for count, label in ((1, "one line"), (1000, "1,000 lines")):
        yield Case(f"`parse`, {label}", [*AIAYN, "parse", parser], stdin=first_lines(sources, count, folder))


def in_a_project(project: Path) -> Iterator[Case]:
    reproduce = [*AIAYN, "reproduce", "small"]
    yield Case("The plan of `paper`", [*AIAYN, "reproduce", "paper", "-n"], folder=project)
    yield Case("`status`", [*AIAYN, "status", "small"], folder=project)
    yield Case("A finished run again", [*reproduce, "en-de-base"], folder=project)
    yield Case("The report", [*reproduce, "report"], folder=project)
    dry_run = [*reproduce, "en-de-base", "--dry-run", "--printshellcmds", "--forcerun", "clean"]
    printed = subprocess.run(dry_run, cwd=project, check=True, capture_output=True, text=True)
    for line in (printed.stdout + printed.stderr).splitlines():
        words = shlex.split(line.partition("aiayn step ")[2].partition(" > ")[0])
        # `detokenize` has next to nothing to do, and so shows the time that any step takes to start.
        if words and words[0] in ("clean", "tokenize", "learn_bpe", "encode", "detokenize", "score"):
            peer = None
            if words[0] == "tokenize":
                text = project / words[words.index("--text") + 1]
                each = f"{shlex.join(PYTHON)} -m sacremoses -q -j {os.cpu_count()} -l $side tokenize -x"
                peer = ["sh", "-ec", f'for side in en de; do cat "$0"/*.$side | {each}; done', text]
            yield Case(f"The step `{words[0]}`", [*AIAYN, "step", *words], peer, folder=project)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("model", "sources", "references", "--project", "--parser"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", default=[""], help="Time only the cases whose name has one of these.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Work | aiayn, s | Peer, s | Our share of its speed | MB, ours and its |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        cases = list(with_a_model(options.model, options.sources, options.references, Path(name)))
        cases += with_a_parser(options.parser, options.sources, Path(name)) if options.parser else []
        cases += in_a_project(options.project) if options.project else []
        for case in (case for case in cases if any(word in case.name for word in options.only)):
            commands = [case.ours, case.peer] if case.peer else [case.ours]
            rounds = [[measure(command, case) for command in commands] for _ in range(options.rounds)]
            seconds = [statistics.median(each[side][0] for each in rounds) for side in range(len(commands))]
            memory = ", ".join(f"{max(each[side][1] for each in rounds):.0f}" for side in range(len(commands)))
            beside = f"{seconds[1]:.3g} | {seconds[1] / seconds[0]:.2f}" if case.peer else " | "
            print(f"| {case.name} | {seconds[0]:.3g} | {beside} | {memory} |", flush=True)


if __name__ == "__main__":
    main()
