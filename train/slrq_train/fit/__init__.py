"""Fitting the head: SLR, AALR, alignment, the SVM and calibration."""
