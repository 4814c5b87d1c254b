"""The default basis, which grows and shrinks itself to suit the data."""
