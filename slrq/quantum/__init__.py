"""Circuits and their exact kernels, written once for NumPy and torch."""
