"""Jobs on a Slurm cluster, and trainings that take several processes."""
