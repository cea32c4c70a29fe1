# The whole workflow. The checkout's Snakefile includes this file, as does each project's.

from aiayn.cli.snakefile import Launch

# Reads config.yaml, applies --config and --configfile, and checks every key.
launch = Launch(workflow, config)
layout = launch.layout
suite = layout.suite


include: "rules/common.smk"
include: "rules/download.smk"
include: "rules/prepare.smk"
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
