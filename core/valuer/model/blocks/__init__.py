"""The feature blocks, one to a file. Each file's RECORD says how its block is stored."""
