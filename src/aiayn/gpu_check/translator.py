"""One translator from raw text to BLEU, where Snakemake is not installed. It runs the rules' own commands."""

from pathlib import Path

from aiayn.pipeline import job_files
from aiayn.pipeline.layout import Layout, Output
from aiayn.pipeline.stamps import Stamps
from aiayn.steps import command


def run_step(layout: Layout, output: Output, *flags: str, **inputs: Path | list[Path] | None) -> Path:
    """Make an output unless it is current, and return its folder."""
    if not Stamps(layout.outputs).is_current(output):
        words = [output.step, f"--settings={job_files.settings_path(output.folder, output.settings)}", *flags]
        for name, paths in inputs.items():
            words += [f"--{name}", *map(str, paths if isinstance(paths, list) else filter(None, [paths]))]
        command.main([*words, f"--output={output.folder / 'stamp.json'}"])
    return output.folder


def prepare(layout: Layout, run: str, *flags: str) -> None:
    """Make the run's training data."""
    name, suite = layout.runs[run].corpus, layout.suite
    corpus, data = suite.corpora[name], layout.data[run]

    def fetched(file: str) -> Path:
        return (
            suite.path_of(name, file)
            or run_step(layout, layout.outputs[layout.root / "downloads" / file]) / Path(file).name
        )

    files = {split: [fetched(file) for part in parts for file in part.files] for split, parts in corpus.parts.items()}
    generated = run_step(layout, layout.outputs[layout.root / "data" / name / "raw"]) if corpus.synthetic else None
    text = run_step(layout, layout.clean(name), generated=generated, **files)
    tokens = [run_step(layout, shard, *flags, text=text) for shard in layout.tokens(name, suite.tokenizer(name))]
    vocabulary = run_step(layout, data.vocabulary, tokens=tokens) / "vocabulary.model"
    run_step(layout, data.encoded, *flags, tokens=tokens, vocabulary=vocabulary)


def train_and_score(layout: Layout, run: str, threads: int, pause_at: float) -> bool:
    """Returns False if training has paused. The same call then resumes it."""
    flag, store, data, made = f"--threads={threads}", layout.results / "kept", layout.data[run], layout.evaluations[run]
    prepare(layout, run, flag)
    pairs, vocabulary = data.encoded.folder / "train.source.ids", data.vocabulary.folder / "vocabulary.model"
    folder = run_step(
        layout, layout.trainings[run], flag, f"--pause-at={pause_at}", pairs=pairs, vocabulary=vocabulary, store=store
    )
    if not (folder / "training.json").exists():
        return False
    model = run_step(layout, made.model, training=folder / "training.json", vocabulary=vocabulary, store=store)
    weights, text = model / "model.safetensors", made.references.folder
    grid = run_step(layout, made.grid, flag, model=weights, text=text) if made.grid else None
    decoded = run_step(layout, made.decoded, flag, model=weights, text=text, grid=grid, search=model / "search.json")
    translations = run_step(layout, made.text, decoded=decoded)
    run_step(layout, made.score, translations=translations / "stamp.json", references=text, decoded=decoded)
    return True
