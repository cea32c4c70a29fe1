# The named targets: `data`, `table1` to `table4`, `rivals`, `systems`, `studies`, each study and each run.

import sys

targets = {name: refusal(how) for name, how in layout.waiting.items()}
if layout.waiting:
    targets["table4"] = refusal(next(iter(layout.waiting.values())))
targets |= {target: results_of_target(target, runs) for target, runs in layout.targets().items()}
targets |= {name: [f"{study.folder}/study.json"] for name, study in layout.studies.items()}
of_studies = [path for name in layout.studies for path in targets[name]]
if of_studies and "studies" not in suite.runs:
    targets["studies"] = of_studies
of_systems = [f"{score.folder}/scores.json" for score in layout.of_step("score_system")]
if of_systems:
    targets["systems"] = of_systems

# For a Snakefile's own `rule all`. Snakemake takes no default target from an included file.
all_results = [*targets.pop("all"), *of_systems, *([] if suite.studies.optional else of_studies)]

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
