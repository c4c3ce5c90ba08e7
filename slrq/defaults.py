"""Defaults that the commands show in their help, kept apart so that help loads nothing else."""

COVERAGE = 0.9
REVIEW_BELOW = 0.7
