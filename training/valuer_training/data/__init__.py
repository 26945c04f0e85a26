"""What to train, and on which rows."""
