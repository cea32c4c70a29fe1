# Where the text comes from: a download, or the grammar of the demo.


rule download:
    """Fetch one file, or take it from the mirror, and check it."""
    input:
        settings=settings_for(DOWNLOAD),
    output:
        file=f"{DOWNLOAD}/{{file}}",
        stamp=f"{DOWNLOAD}/stamp.json",
    log:
        f"{LOGS}{DOWNLOAD}/job.log",
    benchmark:
        f"{LOGS}{DOWNLOAD}/benchmark.tsv"
    wildcard_constraints:
        collection="[^/]+",
        file="[^/]+",
    retries: 0  # The job does its own retries.
    localrule: True  # Compute nodes may be offline.
    conda:
        ENVIRONMENT
    threads: 0  # The job mostly waits for the network, so it reserves no core.
    resources:
        mem_mb=500,
        runtime=720,
    shell:
        "aiayn step download --settings {input.settings:q} --output {output.stamp:q} > {log:q} 2>&1"


rule generate:
    """Write the demo's synthetic corpus or treebank."""
    input:
        settings=settings_for(f"{DATA}/raw"),
    output:
        text=directory(f"{DATA}/raw"),
    log:
        f"{LOGS}{DATA}/raw/job.log",
    benchmark:
        f"{LOGS}{DATA}/raw/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("generate"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "aiayn step generate --settings {input.settings:q} --output {output.text:q} > {log:q} 2>&1"
