"""The photos that a fit learns from, and how they are split."""
