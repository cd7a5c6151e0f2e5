"""The subcommands of the command line. Heavy imports wait until a command runs."""
