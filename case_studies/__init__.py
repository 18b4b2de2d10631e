"""Scripts that each write one page of the manual. `python -m case_studies` runs them all."""
