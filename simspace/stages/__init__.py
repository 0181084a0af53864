"""One analysis step each, on typed values."""
