#!/bin/sh
# Tells Snakemake whether the PBS job with this id is `running`, or has ended in `success` or `failed`.
# Without it, Snakemake would wait for ever for a job that the scheduler has killed.

answer=$(qstat -x -f "$1" 2>&1)
case "$answer" in
*"job_state = F"*"Exit_status = 0"*) echo success ;;
*"job_state = F"* | *"Unknown Job Id"*) echo failed ;;
*"job_state = "* | *"annot connect"* | *"ommunication failure"*) echo running ;; # A busy server is asked again later.
*)
    echo "profiles/generic/status.sh cannot tell the state of job $1. qstat said: $answer" >&2
    exit 1
    ;;
esac
