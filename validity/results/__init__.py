"""What every result shares: cautions, a summary to display, and conversion to JSON."""
