"""Groups of benchmark rows. Each module but `timing` has a `rows()` that yields `timing.Row`s."""
