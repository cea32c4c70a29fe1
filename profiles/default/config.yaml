# Snakemake finds this folder beside the Snakefile. The workflow relies on it.
cores: all
scheduler: greedy # The default one runs a solver that some Macs cannot start.
rerun-triggers: [mtime, params, code] # Not `input`: a job's settings file has a new name whenever `machine` changes.
max-checksum-file-size: 0 # Snakemake's own checksums outlive a `dvc checkout`, and would then hide a change.
rerun-incomplete: true
keep-going: true # One run's failure does not stop the others.
nolock: true # aiayn has its own lock on each suite, which is released when its process dies.
