# Section 6.3. A parser goes through the same rules as a translator, but for these.


rule read_trees:
    """Read a treebank, strip it, and linearize it. This takes the place of `clean` and `tokenize`."""
    input:
        launch.inputs("read_trees"),
    output:
        launch.output("read_trees"),
    log:
        launch.log("read_trees"),
    resources:
        mem_mb=1000,
        runtime=longer(120),
    shell:
        launch.command


rule agree_on_trees:
    """Parse one shard of raw text with two parsers, and keep the trees on which they agree."""
    input:
        launch.inputs("agree_on_trees"),
    output:
        launch.output("agree_on_trees"),
    log:
        launch.log("agree_on_trees"),
    threads: launch.resource("agree_on_trees", "threads")
    resources:
        **launch.resources("agree_on_trees", "mem_mb", "cpus_per_task", "gres", "local_gpus", "nodes"),
        runtime=longer(120),
    shell:
        launch.command


rule add_trees:
    """Join machine-parsed trees to the gold ones, and do `learn_bpe` and `encode` for the whole."""
    input:
        launch.inputs("add_trees"),
    output:
        launch.output("add_trees"),
    log:
        launch.log("add_trees"),
    resources:
        mem_mb=8000,
        runtime=longer(180),
    shell:
        launch.command


rule build_trees:
    """Turn the decoded symbols into trees, repairing them if needed. This takes the place of `detokenize`."""
    input:
        launch.inputs("build_trees"),
    output:
        launch.output("build_trees"),
    log:
        launch.log("build_trees"),
    resources:
        mem_mb=1000,
        runtime=longer(10),
    shell:
        launch.command
