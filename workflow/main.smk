# The whole workflow. The checkout's Snakefile includes this file, as does each project's.

from aiayn.cli.snakefile import Launch

# Reads config.yaml, applies --config and --configfile, checks every key, and finds the stages that are stale.
launch = Launch(config)
stages = launch.stages


wildcard_constraints:
    suite=stages.suite_pattern,


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/train.smk"
include: "rules/evaluate.smk"
include: "rules/parse.smk"
include: "rules/studies.smk"
include: "rules/targets.smk"


onstart:
    launch.start()


onsuccess:
    launch.end(succeeded=True)


onerror:
    launch.end(succeeded=False)
