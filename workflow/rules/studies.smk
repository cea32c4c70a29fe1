# Section 4 and Table 1, and three experiments on synthetic data. None of them reads a corpus.


rule time_layers:
    """Table 1: the time, memory and longest path of each kind of layer."""
    input:
        stale=stages.if_stale("time_layers"),
    output:
        study=report("results/{suite}/runs/{run}/study/study.json", category="Studies", labels={"study": "{run}"}),
        stamp="results/{suite}/runs/{run}/study/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/runs/{run}/study/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/runs/{run}/study/benchmark.tsv"
    wildcard_constraints:
        run="table1",
    threads: stages.all_threads("time_layers", cores)  # Another job beside it would spoil its timings.
    resources:
        **stages.devices("time_layers"),
        mem_mb=8000,
        runtime=longer(20),
    params:
        settings=stages.settings("time_layers"),
        job=stages.job("time_layers"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"


rule run_experiment:
    """Train and test the small models of one experiment, on one core."""
    input:
        stale=stages.if_stale("run_experiment"),
    output:
        study=report("results/{suite}/runs/{run}/study/study.json", category="Studies", labels={"study": "{run}"}),
        stamp="results/{suite}/runs/{run}/study/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/runs/{run}/study/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/runs/{run}/study/benchmark.tsv"
    wildcard_constraints:
        run="study-[^/]+",
    resources:
        mem_mb=3000,
        runtime=longer(30),
    params:
        settings=stages.settings("run_experiment"),
        job=stages.job("run_experiment"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"
