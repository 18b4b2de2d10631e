"""What the release offers and computes. Later versions may add to it, and may lose none of it."""
