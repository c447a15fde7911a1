"""Ground motions and events: units, files, resampling, real suites and splits."""
