# Section 6.1: decoding and scoring the dev and test sets.


rule decode:
    """Beam search; for a parser, both constrained and free."""
    input:
        launch.inputs("decode"),
    output:
        launch.output("decode"),
    log:
        launch.log("decode"),
    threads: launch.resource("decode", "threads")
    resources:
        **launch.resources("decode", "mem_mb", "cpus_per_task", "gres", "local_gpus", "nodes"),
        runtime=longer(60),
    shell:
        launch.command


rule detokenize:
    """Turn Moses tokens back into text."""
    input:
        launch.inputs("detokenize"),
    output:
        launch.output("detokenize"),
    log:
        launch.log("detokenize"),
    resources:
        mem_mb=1000,
        runtime=longer(10),
    shell:
        launch.command


rule score:
    """sacreBLEU, the authors' BLEU and chrF; for a parser, bracket F1."""
    input:
        launch.inputs("score"),
    output:
        launch.output("score"),
    log:
        launch.log("score"),
    resources:
        mem_mb=2000,
        runtime=longer(10),
    shell:
        launch.command
