"""The subcommands. Each parses, calls and prints."""
