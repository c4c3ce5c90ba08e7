"""A batch run: its journal, its results file, and the merging of its shards."""
