"""The version of the package, and of what it stores."""

__version__ = "0.1.0"

# Raise this only together with a migration in `output/storage.py` and new saved fixtures.
FORMAT_VERSION = 1
