# The targets that are names: `data`, `table2`, `table3`, `table4`, and each run.

# For a Snakefile's own `rule all`. Snakemake takes no default target from an included file.
all_results = stages.target("all")

for target in stages.target_names:

    rule:
        name:
            target
        input:
            stages.target(target),


# The report shows whatever there is, even after a failure. So it is no job's output: each command writes it as it ends.
rule report:
    """Build the report now, even beside a command that is still training."""
    localrule: True
