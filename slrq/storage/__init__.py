"""Files that people keep: written whole or not at all, and read as they were saved."""
