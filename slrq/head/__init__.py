"""The fitted stages between a backbone's embedding and a diagnosis."""
