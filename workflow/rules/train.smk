# Sections 5.2 to 5.4, and the averaging of 6.1.
#
# Snakemake deletes a rule's outputs before it runs the rule. So saved states and finished models lie in the store, and
# `train` looks there first: to run it again without need costs a second.


rule train:
    """Train, resume from a saved state, or take the finished training from the store."""
    input:
        pairs=lambda w: f"{data_of(w).encoded.folder}/train.source.ids",
        vocabulary=vocabulary_of_run,
        parent=lambda w: f"{data_of(w).parent.folder}/model.safetensors" if data_of(w).parent else [],
        settings=settings_for(f"{RUN}/training"),
    output:
        summary=f"{RUN}/training/training.json",
        stamp=f"{RUN}/training/stamp.json",
    log:
        f"{LOGS}{RUN}/training/job.log",
    benchmark:
        f"{LOGS}{RUN}/training/benchmark.tsv"
    wildcard_constraints:
        run=names_of("train"),
    retries: 0  # A diverged run would diverge again. One that pauses at its time limit goes on all the same.
    conda:
        ENVIRONMENT
    threads: threads_for(f"{RUN}/training")
    resources:
        **devices_for(f"{RUN}/training"),
        mem_mb=memory_for(f"{RUN}/training"),
        runtime=240,
    params:
        store=STORE,
    shell:
        "aiayn step train --pairs {input.pairs:q} --vocabulary {input.vocabulary:q} --parent {input.parent:q} "
        "--store {params.store:q} --settings {input.settings:q} --output {output.summary:q} --threads {threads} "
        "--time-limit={resources.runtime} > {log:q} 2>&1"


rule average:
    """Average the last checkpoints into the model folder. For RUN/last, take the last one alone."""
    input:
        training=lambda w: f"{RUNS}/{trained_run(w)}/training/training.json",
        vocabulary=vocabulary_of_run,
        settings=settings_for(f"{RUN}/model"),
    output:
        **model_in(RUN),
        summary=report(f"{RUN}/model/training.json", category="Training", labels={"run": "{run}"}),
        stamp=f"{RUN}/model/stamp.json",
    log:
        f"{LOGS}{RUN}/model/job.log",
    benchmark:
        f"{LOGS}{RUN}/model/benchmark.tsv"
    wildcard_constraints:
        run=names_of("average"),
    priority: 1  # From here on, so that a trained run is scored before the next one starts.
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for(f"{RUN}/model"),
        runtime=longer(30),
    params:
        store=STORE,
    shell:
        "aiayn step average --training {input.training:q} --vocabulary {input.vocabulary:q} --store {params.store:q} "
        "--settings {input.settings:q} --output {output.weights:q} > {log:q} 2>&1"


rule share_model:
    """A run that differs from its baseline only in its search takes that run's model."""
    input:
        model=models_used,
        settings=settings_for(f"{RUN}/model"),
    output:
        **model_in(RUN),
        summary=f"{RUN}/model/training.json",
        stamp=f"{RUN}/model/stamp.json",
    log:
        f"{LOGS}{RUN}/model/job.log",
    benchmark:
        f"{LOGS}{RUN}/model/benchmark.tsv"
    wildcard_constraints:
        run=names_of("share_model"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=longer(30),
    shell:
        "aiayn step share_model --model {input.model:q} --settings {input.settings:q} "
        "--output {output.weights:q} > {log:q} 2>&1"


rule join_models:
    """Put an ensemble's members into one model folder."""
    input:
        models=models_used,
        settings=settings_for(f"{RUN}/model"),
    output:
        **model_in(RUN),
        summary=f"{RUN}/model/training.json",
        stamp=f"{RUN}/model/stamp.json",
    log:
        f"{LOGS}{RUN}/model/job.log",
    benchmark:
        f"{LOGS}{RUN}/model/benchmark.tsv"
    wildcard_constraints:
        run=names_of("join_models"),
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for(f"{RUN}/model"),
        runtime=longer(30),
    shell:
        "aiayn step join_models --models {input.models:q} --settings {input.settings:q} "
        "--output {output.weights:q} > {log:q} 2>&1"
