"""The backbone: building, adapting and exporting it."""
