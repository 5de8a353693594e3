"""Measures Logwake beside the limit that the databases themselves set, in the same run."""
