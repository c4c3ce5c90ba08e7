"""Learning from unlabelled photos: teachers give them pseudo-labels, for the student to learn."""
