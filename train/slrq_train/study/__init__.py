"""The paper's experiments, and those it left out, on any labelled set."""
