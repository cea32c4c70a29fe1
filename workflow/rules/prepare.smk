# Section 5.1: from raw corpora to ids.
#
# Text files are named SPLIT.LANGUAGE. One job writes both languages, which a rule's wildcards cannot express, so such a
# rule declares its folder.


rule clean:
    """Normalize the text, and drop unusable training pairs."""
    input:
        train=lambda w: files_of(w.corpus, "train"),
        dev=lambda w: files_of(w.corpus, "dev"),
        test=lambda w: files_of(w.corpus, "test"),
        generated=generated,
        settings=settings_for(f"{DATA}/clean"),
    output:
        text=directory(f"{DATA}/clean"),
    log:
        f"{LOGS}{DATA}/clean/job.log",
    benchmark:
        f"{LOGS}{DATA}/clean/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("clean"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(90),
    shell:
        "aiayn step clean --train {input.train:q} --dev {input.dev:q} --test {input.test:q} "
        "--generated {input.generated:q} --settings {input.settings:q} --output {output.text:q} > {log:q} 2>&1"


rule tokenize:
    """Split a corpus, or one shard of a large one, into tokens as `data.tokenizer` says."""
    input:
        text=clean_text,
        settings=settings_for(f"{DATA}/tokens"),
    output:
        tokens=directory(f"{DATA}/tokens"),
    log:
        f"{LOGS}{DATA}/tokens/job.log",
    benchmark:
        f"{LOGS}{DATA}/tokens/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("tokenize"),
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        cpus_per_task=8,
        mem_mb=4000,
        runtime=longer(60),
    shell:
        "aiayn step tokenize --text {input.text:q} --settings {input.settings:q} --output {output.tokens:q} "
        "--threads {threads} > {log:q} 2>&1"


rule learn_bpe:
    """Learn one byte-pair vocabulary for both languages."""
    input:
        tokens=tokens_for(f"{DATA}/vocabulary"),
        settings=settings_for(f"{DATA}/vocabulary"),
    output:
        vocabulary=f"{DATA}/vocabulary/vocabulary.model",
        stamp=f"{DATA}/vocabulary/stamp.json",
    log:
        f"{LOGS}{DATA}/vocabulary/job.log",
    benchmark:
        f"{LOGS}{DATA}/vocabulary/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("learn_bpe"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=8000,
        runtime=longer(90),
    shell:
        "aiayn step learn_bpe --tokens {input.tokens:q} --settings {input.settings:q} "
        "--output {output.vocabulary:q} > {log:q} 2>&1"


rule encode:
    """Turn tokens into ids, and filter training pairs by length."""
    input:
        tokens=tokens_for(f"{DATA}/encoded"),
        vocabulary=f"{DATA}/vocabulary/vocabulary.model",
        settings=settings_for(f"{DATA}/encoded"),
    output:
        ids=[f"{DATA}/encoded/{name}" for name in IDS],
        counts=report(f"{DATA}/encoded/counts.json", category="Data", labels={"corpus": "{corpus}", "step": "encode"}),
        stamp=f"{DATA}/encoded/stamp.json",
    log:
        f"{LOGS}{DATA}/encoded/job.log",
    benchmark:
        f"{LOGS}{DATA}/encoded/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("encode"),
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        cpus_per_task=8,
        mem_mb=2000,
        runtime=longer(180),
    shell:
        "aiayn step encode --tokens {input.tokens:q} --vocabulary {input.vocabulary:q} "
        "--settings {input.settings:q} --output {output.counts:q} --threads {threads} > {log:q} 2>&1"


rule read_test_set:
    """Read a named test set. The wildcard is CORPUS/tests/SET."""
    input:
        source=lambda w: files_of_set(Path(w.corpus).parts[0], Path(w.corpus).name)[:1],
        references=lambda w: files_of_set(Path(w.corpus).parts[0], Path(w.corpus).name)[1:],
        corpus=clean_text,
        settings=settings_for(f"{DATA}/text"),
    output:
        text=directory(f"{DATA}/text"),
    log:
        f"{LOGS}{DATA}/text/job.log",
    benchmark:
        f"{LOGS}{DATA}/text/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("read_test_set"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(30),
    shell:
        "aiayn step read_test_set --source {input.source:q} --references {input.references:q} "
        "--corpus {input.corpus:q} --settings {input.settings:q} --output {output.text:q} > {log:q} 2>&1"


rule copy_parent:
    """Check and copy a model folder that is to be fine-tuned. The wildcard is parent-CHECKSUM."""
    input:
        files=lambda w: output_in(f"{DATA}/model", w).settings.files.get("parent", []),
        settings=settings_for(f"{DATA}/model"),
    output:
        **model_in(DATA),
        stamp=f"{DATA}/model/stamp.json",
    log:
        f"{LOGS}{DATA}/model/job.log",
    benchmark:
        f"{LOGS}{DATA}/model/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("copy_parent"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=6000,
        runtime=longer(10),
    shell:
        "aiayn step copy_parent --files {input.files:q} --settings {input.settings:q} "
        "--output {output.weights:q} > {log:q} 2>&1"


rule borrow_vocabulary:
    """For fine-tuning, take the parent's vocabulary. The wildcard is CORPUS/from-PARENT."""
    input:
        vocabulary=lambda w: f"{layout.lenders[w.corpus].folder}/vocabulary.model",
        tokens=tokens_for(f"{DATA}/vocabulary"),
        settings=settings_for(f"{DATA}/vocabulary"),
    output:
        vocabulary=f"{DATA}/vocabulary/vocabulary.model",
        stamp=f"{DATA}/vocabulary/stamp.json",
    log:
        f"{LOGS}{DATA}/vocabulary/job.log",
    benchmark:
        f"{LOGS}{DATA}/vocabulary/benchmark.tsv"
    wildcard_constraints:
        corpus=names_of("borrow_vocabulary"),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=longer(30),
    shell:
        "aiayn step borrow_vocabulary --vocabulary {input.vocabulary:q} --tokens {input.tokens:q} "
        "--settings {input.settings:q} --output {output.vocabulary:q} > {log:q} 2>&1"
