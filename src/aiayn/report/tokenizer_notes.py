"""What the plan says when a run that was made with Moses tokens gets the default tokenizer, which is another."""

from aiayn.pipeline import stamps
from aiayn.pipeline.plan import Plan


def notes(plan: Plan) -> list[str]:
    graph, suite, runs = plan.graph, plan.graph.suite, []
    for name, run in graph.runs.items():
        training = graph.trainings[name]
        if training not in plan.pending or run.task != "translate" or not training.folder.parent.exists():
            continue
        is_chosen = suite.data[run.corpus].tokenizer or "tokenizer" in suite.corpora[run.corpus].model_fields_set
        # A training that was stopped has no model yet, and its tokens tell. A stamp names any tokenizer but Moses.
        stamp = stamps.read(graph.model_of(training).folder) or stamps.read(graph.stages["tokenize", run.corpus].folder)
        if not is_chosen and stamp and "tokenizer" not in stamp.settings:
            runs.append(name)
    if not runs:
        return []
    return [
        f"Note: {', '.join(runs)} had Moses tokens, and the default tokenizer is lossless, so training starts over.\n"
        f"To keep what is trained, add `tokenizer: moses` under suites.{suite.name}.data in config.yaml."
    ]
