# From raw text to BLEU and F1. Run `snakemake`, or `aiayn reproduce SUITE [TARGET]`.

from aiayn.pipeline.launch import Launch

# Reads config.yaml, lays --config and --configfile over it, and checks every key.
launch = Launch(workflow, config)


def longer(minutes):
    """A cluster job's time limit, which doubles on each retry."""
    return lambda wildcards, attempt: minutes * 2 ** (attempt - 1)


wildcard_constraints:
    name=".+",


include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/parse.smk"
include: "workflow/rules/report.smk"


# The other targets: `all`, `data`, `table2`, `table3`, `table4`, and each run by its name.
for target, stamps in launch.targets.items():

    rule:
        name:
            target
        default_target: target == "all"
        input:
            stamps,


launch.check_target(rules)


onstart:
    launch.start()


onsuccess:
    launch.finish()


onerror:
    launch.fail()
