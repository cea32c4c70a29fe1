# The named targets: `data`, `table1` to `table4`, `systems`, each study and each run.


def results_of(run):
    """A run's model, and its outputs and scores on every set."""
    folder = f"{RUNS}/{run}"
    text = (
        f"{folder}/trees/repaired.json"
        if suite.runs[run.split("/")[0]].task == "parse"
        else translations_of(run, "test")
    )
    named_sets = [f"{score.folder}/scores.json" for score in layout.named_scores.get(run, {}).values()]
    return [weights_of(run), f"{folder}/decoded", text, f"{folder}/scores/scores.json", *named_sets]


def results_of_target(target, runs):
    """Table 3 scores each run's last checkpoint alone. Its weights are made with the run, while they are at hand."""
    lasts = [layout.last[run] for run in runs if run in layout.last]
    of_lasts = map(results_of, lasts) if target in ("all", "table3") else [map(weights_of, lasts)]
    return [path for paths in (*map(results_of, runs), *of_lasts) for path in paths]


def prepared(output):
    is_a_folder = output.step in ("clean", "tokenize", "read_test_set")
    return str(output.folder if is_a_folder else output.folder / "stamp.json")


def refusal(how_to_supply):
    def refuse(wildcards):
        raise InputError(how_to_supply)

    return refuse


targets = {name: refusal(how) for name, how in layout.waiting.items()}
if layout.waiting:
    targets["table4"] = refusal(next(iter(layout.waiting.values())))
targets |= {target: results_of_target(target, runs) for target, runs in layout.targets().items()}
targets |= {name: [f"{study.folder}/study.json"] for name, study in layout.studies.items()}
of_systems = [f"{score.folder}/scores.json" for score in layout.of_step("score_system")]
if of_systems:
    targets["systems"] = of_systems

# For a Snakefile's own `rule all`. Snakemake takes no default target from an included file.
all_results = [*targets.pop("all"), *of_systems, *(path for name in layout.studies for path in targets[name])]

for run in suite.runs.keys() & {
    *STEPS,
    *layout.studies,
    "all",
    "data",
    "report",
    "systems",
    "table2",
    "table3",
    "table4",
}:
    sys.exit(f"Error: suites.{suite.name}.runs: {run} is the name of a rule. Call the run something else.")

for target, files in targets.items():

    rule:
        name:
            target
        input:
            files,


rule data:
    input:
        [
            prepared(output)
            for output in layout.outputs.values()
            if output.folder.parts[2] == "data" and output.step != "generate"
        ],


# The report must be written even after a failure. So it is not a job's output: each command writes it at the end.
rule report:
    """Build the report now, even while another command is still training."""
    localrule: True
