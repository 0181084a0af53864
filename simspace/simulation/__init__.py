"""Datasets with a planted truth."""
