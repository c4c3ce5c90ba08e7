"""A batch run: its journal, its results file, lasting records, and merging."""
