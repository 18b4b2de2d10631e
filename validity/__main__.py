"""`python -m validity`."""

from validity.cli import main

if __name__ == "__main__":
    main()
