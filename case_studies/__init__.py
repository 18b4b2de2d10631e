"""Scripts that write the manual's case studies. `python -m case_studies` runs them all."""
