# Section 6.1: decoding and scoring.


rule search_grid:
    """Choose the beam and alpha on the dev set. The wildcard is RUN/grid."""
    input:
        model=lambda w: weights_of(Path(w.run).parent),
        text=text_of_run,
        settings=settings_for(f"{RUN}/decoded"),
    output:
        grid=directory(f"{RUN}/decoded"),
    log:
        f"{LOGS}{RUN}/decoded/job.log",
    benchmark:
        f"{LOGS}{RUN}/decoded/benchmark.tsv"
    wildcard_constraints:
        run=names_of("search_grid"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/decoded")
    resources:
        **devices_for(f"{RUN}/decoded"),
        mem_mb=memory_for(f"{RUN}/decoded"),
        runtime=longer(60),
    shell:
        "aiayn step search_grid --model {input.model:q} --text {input.text:q} --settings {input.settings:q} "
        "--output {output.grid:q} --threads {threads} > {log:q} 2>&1"


rule decode:
    """Beam search on the dev and test sets. The search becomes the model's default."""
    input:
        model=f"{RUN}/model/model.safetensors",
        text=text_of_run,
        grid=lambda w: grid_of(w.run),
        settings=settings_for(f"{RUN}/decoded"),
    output:
        tokens=directory(f"{RUN}/decoded"),
        search=f"{RUN}/model/search.json",
    log:
        f"{LOGS}{RUN}/decoded/job.log",
    benchmark:
        f"{LOGS}{RUN}/decoded/benchmark.tsv"
    wildcard_constraints:
        run=names_of("decode"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/decoded")
    resources:
        **devices_for(f"{RUN}/decoded"),
        mem_mb=memory_for(f"{RUN}/decoded"),
        runtime=longer(60),
    shell:
        "aiayn step decode --model {input.model:q} --text {input.text:q} --grid {input.grid:q} "
        "--search {output.search:q} --settings {input.settings:q} --output {output.tokens:q} --threads {threads} "
        "> {log:q} 2>&1"


rule detokenize:
    """Turn tokens back into text."""
    input:
        decoded=decoded_into_language,
        settings=settings_for(f"{RUN}/translations"),
    output:
        dev=f"{RUN}/translations/dev.{{language}}",
        test=f"{RUN}/translations/test.{{language}}",
    log:
        f"{LOGS}{RUN}/translations/job.{{language}}.log",
    benchmark:
        f"{LOGS}{RUN}/translations/benchmark.{{language}}.tsv"
    wildcard_constraints:
        run=names_of("detokenize"),
        language="[^/.]+",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(10),
    shell:
        "aiayn step detokenize --decoded {input.decoded:q} --settings {input.settings:q} "
        "--output {output.test:q} > {log:q} 2>&1"


rule score:
    """BLEU, chrF and TER."""
    input:
        translations=lambda w: translations_of(w.run, "test"),
        references=text_of_run,
        decoded=f"{RUN}/decoded",
        seen=text_seen,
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
        run=names_of("score"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "aiayn step score --translations {input.translations:q} --references {input.references:q} "
        "--decoded {input.decoded:q} --seen {input.seen:q} --settings {input.settings:q} --output {output.scores:q} > {log:q} 2>&1"


rule translate_set:
    """Translate a named test set. The wildcard is RUN/tests/SET, or RUN/parent/tests/SET."""
    input:
        model=weights_for_set,
        text=text_of_set,
        grid=grid_for_set,
        settings=settings_for(f"{RUN}/decoded"),
    output:
        text=directory(f"{RUN}/decoded"),
    log:
        f"{LOGS}{RUN}/decoded/job.log",
    benchmark:
        f"{LOGS}{RUN}/decoded/benchmark.tsv"
    wildcard_constraints:
        run=names_of("translate_set"),
    priority: 1
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/decoded")
    resources:
        **devices_for(f"{RUN}/decoded"),
        mem_mb=memory_for(f"{RUN}/decoded"),
        runtime=longer(60),
    shell:
        "aiayn step translate_set --model {input.model:q} --text {input.text:q} --grid {input.grid:q} "
        "--settings {input.settings:q} --output {output.text:q} --threads {threads} > {log:q} 2>&1"


rule score_set:
    """Score a run's translations of a named test set."""
    input:
        decoded=f"{RUN}/decoded",
        references=text_of_set,
        seen=text_seen,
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
        run=names_of("score_set"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "aiayn step score_set --decoded {input.decoded:q} --references {input.references:q} "
        "--seen {input.seen:q} --settings {input.settings:q} --output {output.scores:q} > {log:q} 2>&1"


rule score_system:
    """Score an outside system's translations. The wildcard is SYSTEM/CORPUS/SET."""
    input:
        translations=lambda w: own_files(w.run, "system", "corpora.{1}.systems.{0}.{2}".format(*Path(w.run).parts)),
        references=lambda w: references_of(*Path(w.run).parts[1:]),
        originals=lambda w: marked_up_files(*Path(w.run).parts[1:]),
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
        run=names_of("score_system"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        "aiayn step score_system --translations {input.translations:q} --references {input.references:q} "
        "--originals {input.originals:q} --settings {input.settings:q} --output {output.scores:q} > {log:q} 2>&1"
