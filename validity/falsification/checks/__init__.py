"""What stands between a pass and a clean pass."""
