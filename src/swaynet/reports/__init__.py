"""Plots, run reports and sweep summaries, made from the files that a run leaves."""
