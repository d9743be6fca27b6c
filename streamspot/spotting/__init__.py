# Here, so that `--help` can list them without loading NumPy.
ARCHITECTURES = ("streamspot", "fots", "fots-rt", "deep-textspotter")
