"""What this machine can do: its GPUs, precisions and memory."""
