# From raw text to BLEU and F1. Run `snakemake`, or `aiayn reproduce SUITE [TARGET]`.


include: "workflow/main.smk"


rule all:
    default_target: True
    input:
        all_results,
