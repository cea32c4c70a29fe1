# The named targets: `data`, `table1` to `table4`, each study and each run.

# For a Snakefile's own `rule all`. Snakemake takes no default target from an included file.
all_results = stages.target("all")

for target in stages.target_names:

    rule:
        name:
            target
        input:
            stages.target(target),


# The report must be written even after a failure. So it is not a job's output: each command writes it at the end.
rule report:
    """Build the report now, even while another command is still training."""
    localrule: True
