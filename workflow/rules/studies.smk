# Section 4 and Table 1, and three experiments on synthetic data. None of them reads a corpus.


rule time_layers:
    """Table 1: the time, memory and longest path of each kind of layer."""
    input:
        settings=settings_for(f"{RUN}/study"),
    output:
        study=report(f"{RUN}/study/study.json", category="Studies", labels={"study": "{run}"}),
        stamp=f"{RUN}/study/stamp.json",
    log:
        f"{LOGS}{RUN}/study/job.log",
    benchmark:
        f"{LOGS}{RUN}/study/benchmark.tsv"
    wildcard_constraints:
        run=names_of("time_layers"),
    conda:
        ENVIRONMENT
    threads: whole_machine  # Another job beside it would spoil its timings.
    resources:
        **devices_for(f"{RUN}/study"),
        mem_mb=8000,
        runtime=longer(20),
    shell:
        "aiayn step time_layers --settings {input.settings:q} --output {output.study:q} --threads {threads} "
        "> {log:q} 2>&1"


rule run_experiment:
    """Train and test the small models of one experiment, on one core."""
    input:
        settings=settings_for(f"{RUN}/study"),
    output:
        study=report(f"{RUN}/study/study.json", category="Studies", labels={"study": "{run}"}),
        stamp=f"{RUN}/study/stamp.json",
    log:
        f"{LOGS}{RUN}/study/job.log",
    benchmark:
        f"{LOGS}{RUN}/study/benchmark.tsv"
    wildcard_constraints:
        run=names_of("run_experiment"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=3000,
        runtime=longer(30),
    shell:
        "aiayn step run_experiment --settings {input.settings:q} --output {output.study:q} > {log:q} 2>&1"
