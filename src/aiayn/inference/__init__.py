"""Using a trained model: beam search (section 6.1), parsing (section 6.3) and attention maps."""
