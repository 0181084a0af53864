"""The mathematics, on arrays. Knows nothing of files, BIDS or Nipype."""
