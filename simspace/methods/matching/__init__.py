"""Finding the relabelling under which two similarity matrices correlate best."""
