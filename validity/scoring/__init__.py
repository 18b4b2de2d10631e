"""From checked rows to held-out loss differences. Nothing here knows a test."""
