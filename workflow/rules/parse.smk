# Section 6.3. A parser goes through the same rules as a translation model, except for these.


rule read_trees:
    """Read and linearize a treebank, in place of `clean` and `tokenize`. The stamp lists any dev and test files."""
    input:
        downloaded=stages.reads("read_trees", "results/{suite}/downloads/{collection}/{file}/{file}"),
        generated=stages.reads("read_trees", "results/{suite}/data/{corpus}/raw"),
        own=stages.own_files("read_trees"),
        gold=stages.reads("read_trees", "results/{suite}/data/{corpus}/trees/stamp.json"),
        stale=stages.if_stale("read_trees"),
    output:
        words="results/{suite}/data/{corpus}/trees/train.words",
        symbols="results/{suite}/data/{corpus}/trees/train.symbols",
        counts=report(
            "results/{suite}/data/{corpus}/trees/counts.json",
            category="Data",
            labels={"corpus": "{corpus}", "stage": "read_trees"},
        ),
        stamp="results/{suite}/data/{corpus}/trees/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/data/{corpus}/trees/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/data/{corpus}/trees/benchmark.tsv"
    resources:
        mem_mb=1000,
        runtime=longer(120),
    params:
        settings=stages.settings("read_trees"),
        job=stages.job("read_trees"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"


rule agree_on_trees:
    """Parse one shard of raw text with two parsers, and keep the trees on which they agree."""
    input:
        models=stages.reads(
            "agree_on_trees",
            "results/{suite}/runs/{run}/model/model.safetensors",
            "results/{suite}/runs/{run}/model/config.json",
            "results/{suite}/runs/{run}/model/vocabulary.model",
        ),
        text=stages.reads("agree_on_trees", "results/{suite}/data/{corpus}/tokens"),
        gold=stages.reads("agree_on_trees", "results/{suite}/data/{corpus}/trees/stamp.json"),
        stale=stages.if_stale("agree_on_trees"),
    output:
        words="results/{suite}/runs/{run}/agreed/train.words",
        symbols="results/{suite}/runs/{run}/agreed/train.symbols",
        counts="results/{suite}/runs/{run}/agreed/counts.json",
        stamp="results/{suite}/runs/{run}/agreed/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/runs/{run}/agreed/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/runs/{run}/agreed/benchmark.tsv"
    threads: stages.threads("agree_on_trees", cores)
    resources:
        **stages.devices("agree_on_trees"),
        mem_mb=stages.memory_mb("agree_on_trees"),
        runtime=longer(120),
    params:
        settings=stages.settings("agree_on_trees"),
        job=stages.job("agree_on_trees"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"


rule add_trees:
    """Join machine-parsed trees to the gold ones, and do `learn_bpe` and `encode` on the combined data."""
    input:
        trees=stages.reads(
            "add_trees",
            "results/{suite}/data/{corpus}/trees/train.words",
            "results/{suite}/data/{corpus}/trees/train.symbols",
        ),
        agreed=stages.reads(
            "add_trees",
            "results/{suite}/runs/{run}/agreed/train.words",
            "results/{suite}/runs/{run}/agreed/train.symbols",
        ),
        stale=stages.if_stale("add_trees"),
    output:
        ids=expand(
            "results/{suite}/runs/{run}/encoded/{split}.{side}.{part}",
            split=SPLITS,
            side=SIDES,
            part=["ids", "lengths"],
            allow_missing=True,
        ),
        vocabulary="results/{suite}/runs/{run}/encoded/vocabulary.model",
        counts="results/{suite}/runs/{run}/encoded/counts.json",
        added=report(
            "results/{suite}/runs/{run}/encoded/added.json",
            category="Data",
            labels={"corpus": "{run}", "stage": "add_trees"},
        ),
        stamp="results/{suite}/runs/{run}/encoded/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/runs/{run}/encoded/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/runs/{run}/encoded/benchmark.tsv"
    resources:
        mem_mb=8000,
        runtime=longer(180),
    params:
        settings=stages.settings("add_trees"),
        job=stages.job("add_trees"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"


rule build_trees:
    """Turn the decoded symbols into trees, repairing them if needed. This takes the place of `detokenize`."""
    input:
        symbols=stages.reads("build_trees", "results/{suite}/runs/{run}/decoded"),
        gold=stages.reads("build_trees", "results/{suite}/data/{corpus}/trees/stamp.json"),
        stale=stages.if_stale("build_trees"),
    output:
        trees=expand(
            "results/{suite}/runs/{run}/trees/{split}.{search}.trees",
            split=SCORED,
            search=SEARCHES,
            allow_missing=True,
        ),
        evalb=expand(
            "results/{suite}/runs/{run}/trees/{split}.{of}.evalb",
            split=SCORED,
            of=[*SEARCHES, "gold"],
            allow_missing=True,
        ),
        repaired="results/{suite}/runs/{run}/trees/repaired.json",
        stamp="results/{suite}/runs/{run}/trees/stamp.json",
    log:
        ".snakemake/aiayn/results/{suite}/runs/{run}/trees/job.log",
    benchmark:
        ".snakemake/aiayn/results/{suite}/runs/{run}/trees/benchmark.tsv"
    resources:
        mem_mb=1000,
        runtime=longer(10),
    params:
        settings=stages.settings("build_trees"),
        job=stages.job("build_trees"),
    shell:
        "{params.job} {threads} > {log:q} 2>&1"
