# What the rules share. src/aiayn/pipeline/snakemake/rules.py has `stages`, which they all use in the same way:
#
#   stages.reads     the job's input files that match these patterns; the config says which corpus a run uses
#   stages.if_stale  one more input, which makes Snakemake run the job if its stage is stale
#   stages.settings  the settings that decide the job's result
#   stages.job       the command. It reads those settings from job.json, beside the job's log

SPLITS = ["train", "dev", "test"]
SCORED = ["dev", "test"]
SIDES = ["source", "target"]
SEARCHES = ["constrained", "free"]


def longer(minutes):
    """A cluster job's time limit, which doubles on each retry."""
    return lambda wildcards, attempt: minutes * 2 ** (attempt - 1)


def cores():
    return workflow.cores
