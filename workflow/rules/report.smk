# The report has no inputs, since it shows whatever there is. Every command that changes a result also renews it.


rule report:
    """Build the report now, even beside a command that is still training."""
    localrule: True
    shell:
        ":"  # `onsuccess` does the work.
