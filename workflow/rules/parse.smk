# Section 6.3. A parser shares `learn_bpe`, `encode`, `train` and `average` with the translators.


rule read_trees:
    """Read and linearize a treebank, in place of `clean` and `tokenize`. The stamp lists the dev and test files."""
    input:
        train=lambda w: files_of(w.corpus, "train"),
        dev=lambda w: files_of(w.corpus, "dev"),
        test=lambda w: files_of(w.corpus, "test"),
        generated=generated,
        gold=gold_of_added_trees,
        settings=settings_for(f"{DATA}/trees"),
    output:
        words=f"{DATA}/trees/train.words",
        symbols=f"{DATA}/trees/train.symbols",
        counts=report(f"{DATA}/trees/counts.json", category="Data", labels={"corpus": "{corpus}", "step": "read_trees"}),
        stamp=f"{DATA}/trees/stamp.json",
    log:
        f"{LOGS}{DATA}/trees/job.log",
    benchmark:
        f"{LOGS}{DATA}/trees/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("read_trees"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(120),
    shell:
        "aiayn step read_trees --train {input.train:q} --dev {input.dev:q} --test {input.test:q} "
        "--generated {input.generated:q} --gold {input.gold:q} --settings {input.settings:q} "
        "--output {output.words:q} > {log:q} 2>&1"


rule agree_on_trees:
    """Parse one shard of raw text with two parsers, and keep the trees on which they agree."""
    input:
        parser=lambda w: weights_of(run_in(w.run)),
        second=lambda w: weights_of(f"{run_in(w.run)}/second-seed"),
        text=raw_text_to_parse,
        gold=trees_of_run,
        settings=settings_for(f"{RUN}/agreed"),
    output:
        words=f"{RUN}/agreed/train.words",
        symbols=f"{RUN}/agreed/train.symbols",
        counts=f"{RUN}/agreed/counts.json",
        stamp=f"{RUN}/agreed/stamp.json",
    log:
        f"{LOGS}{RUN}/agreed/job.log",
    benchmark:
        f"{LOGS}{RUN}/agreed/benchmark.tsv"
    wildcard_constraints:
        run=names_of("agree_on_trees"),
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/agreed")
    resources:
        **devices_for(f"{RUN}/agreed"),
        mem_mb=memory_for(f"{RUN}/agreed"),
        runtime=longer(120),
    params:
        store=STORE,
    shell:
        "aiayn step agree_on_trees --parser {input.parser:q} --second {input.second:q} --text {input.text:q} "
        "--gold {input.gold:q} --store {params.store:q} --settings {input.settings:q} --output {output.words:q} "
        "--threads {threads} > {log:q} 2>&1"


rule add_trees:
    """Join machine-parsed trees to the gold ones, and do `learn_bpe` and `encode` on them all."""
    input:
        gold=trees_of_run,
        added=lambda w: [f"{trees.folder}/train.words" for trees in layout.added_trees(run_of(w).corpus)],
        settings=settings_for(f"{RUN}/encoded"),
    output:
        ids=[f"{RUN}/encoded/{name}" for name in IDS],
        vocabulary=f"{RUN}/encoded/vocabulary.model",
        counts=f"{RUN}/encoded/counts.json",
        added=report(f"{RUN}/encoded/added.json", category="Data", labels={"corpus": "{run}", "step": "add_trees"}),
        stamp=f"{RUN}/encoded/stamp.json",
    log:
        f"{LOGS}{RUN}/encoded/job.log",
    benchmark:
        f"{LOGS}{RUN}/encoded/benchmark.tsv"
    wildcard_constraints:
        run=names_of("add_trees"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=8000,
        runtime=longer(180),
    shell:
        "aiayn step add_trees --gold {input.gold:q} --added {input.added:q} --settings {input.settings:q} "
        "--output {output.counts:q} > {log:q} 2>&1"


rule decode_trees:
    """Beam search, with and without the constraint to well-formed trees."""
    input:
        model=f"{RUN}/model/model.safetensors",
        trees=trees_of_run,
        settings=settings_for(f"{RUN}/decoded"),
    output:
        symbols=directory(f"{RUN}/decoded"),
        search=f"{RUN}/model/search.json",
    log:
        f"{LOGS}{RUN}/decoded/job.log",
    benchmark:
        f"{LOGS}{RUN}/decoded/benchmark.tsv"
    wildcard_constraints:
        run=names_of("decode_trees"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/decoded")
    resources:
        **devices_for(f"{RUN}/decoded"),
        mem_mb=memory_for(f"{RUN}/decoded"),
        runtime=longer(60),
    shell:
        "aiayn step decode_trees --model {input.model:q} --trees {input.trees:q} --search {output.search:q} "
        "--settings {input.settings:q} --output {output.symbols:q} --threads {threads} > {log:q} 2>&1"


rule build_trees:
    """Turn the decoded symbols into trees, repairing them if needed."""
    input:
        decoded=f"{RUN}/decoded",
        gold=trees_of_run,
        settings=settings_for(f"{RUN}/trees"),
    output:
        trees=[f"{RUN}/trees/{name}" for name in TREES],
        repaired=f"{RUN}/trees/repaired.json",
        stamp=f"{RUN}/trees/stamp.json",
    log:
        f"{LOGS}{RUN}/trees/job.log",
    benchmark:
        f"{LOGS}{RUN}/trees/benchmark.tsv"
    wildcard_constraints:
        run=names_of("build_trees"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(10),
    shell:
        "aiayn step build_trees --decoded {input.decoded:q} --gold {input.gold:q} --settings {input.settings:q} "
        "--output {output.repaired:q} > {log:q} 2>&1"


rule score_trees:
    """Labelled bracket F1."""
    input:
        trees=f"{RUN}/trees/repaired.json",
        counts=lambda w: f"{layout.data[layout.trainings_behind(w.run)[0].name].encoded.folder}/counts.json",
        settings=settings_for(f"{RUN}/scores"),
    output:
        scores=report(f"{RUN}/scores/scores.json", category="Scores", labels={"run": "{run}"}),
        sentences=f"{RUN}/scores/sentences.json",
        stamp=f"{RUN}/scores/stamp.json",
    log:
        f"{LOGS}{RUN}/scores/job.log",
    benchmark:
        f"{LOGS}{RUN}/scores/benchmark.tsv"
    wildcard_constraints:
        run=names_of("score_trees"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "aiayn step score_trees --trees {input.trees:q} --counts {input.counts:q} --settings {input.settings:q} "
        "--output {output.scores:q} > {log:q} 2>&1"
