"""The parts of the modal network: its model, its estimator, and how they are fitted."""
