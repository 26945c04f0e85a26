"""The `valuer` command. Each subcommand imports what it needs only once it runs."""
