"""A trained model: its file, prediction, recovery and intervals."""
