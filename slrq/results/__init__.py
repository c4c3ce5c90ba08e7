"""A results row, its columns, and the files that hold rows."""
