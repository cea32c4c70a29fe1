# Where the text comes from: a download, or the grammar of the demo.


rule download:
    """Fetch one file, or take it from the mirror, and check it."""
    input:
        settings=settings_for(DOWNLOAD),
    output:
        file=DOWNLOAD + "/{file}",
        stamp=DOWNLOAD + "/stamp.json",
    log:
        LOGS + DOWNLOAD + "/job.log",
    benchmark:
        LOGS + DOWNLOAD + "/benchmark.tsv"
    wildcard_constraints:
        collection="[^/]+",
        file="[^/]+",
    retries: 0  # The job does its own retries.
    localrule: True  # Compute nodes may be offline.
    threads: 0  # The job mostly waits for the network, so it reserves no core.
    resources:
        mem_mb=500,
        runtime=720,
    shell:
        "{AIAYN} step download --settings {input.settings:q} --output {output.stamp:q} > {log:q} 2>&1"


rule generate:
    """Write the demo's synthetic corpus or treebank."""
    input:
        settings=settings_for(DATA + "/raw"),
    output:
        text=directory(DATA + "/raw"),
    log:
        LOGS + DATA + "/raw/job.log",
    benchmark:
        LOGS + DATA + "/raw/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("generate"),
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "{AIAYN} step generate --settings {input.settings:q} --output {output.text:q} > {log:q} 2>&1"
