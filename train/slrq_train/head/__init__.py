"""The head, fitted to embeddings: SLR, AALR, alignment, the SVM and calibration."""
