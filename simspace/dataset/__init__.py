"""Finding a study's files."""
