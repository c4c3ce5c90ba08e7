"""Training: from labelled photos to one frozen model."""
