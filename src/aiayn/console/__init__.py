"""What a command prints: the plan, the progress, the status and the closing summary."""
