"""What the rules rest on: stamps, the store of trained models, and the plan."""
