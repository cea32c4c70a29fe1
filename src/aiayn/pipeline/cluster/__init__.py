"""Jobs on a cluster, and training in several processes."""
