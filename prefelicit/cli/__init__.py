"""The `prefelicit` command: argument parsing and printing."""
