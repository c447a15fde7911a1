"""Learn how structures move in earthquakes."""
