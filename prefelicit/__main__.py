"""`python -m prefelicit` runs the `prefelicit` command."""

from prefelicit.cli.main import main

if __name__ == "__main__":
    main(prog_name="prefelicit")
