"""Groups of benchmark rows, each a module whose `rows()` yields `timing.Row`s."""
