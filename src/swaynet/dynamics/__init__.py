"""Shear buildings, regions, integrators, spectra and damage states."""
