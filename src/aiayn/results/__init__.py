"""What a suite has found: the frame of scores, the comparisons, and the verdicts on the paper's claims."""
