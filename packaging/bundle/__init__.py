"""Lays out Logwake and all that it loads as one tree, which runs from wherever it is put."""
