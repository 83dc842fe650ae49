"""One thin module per subcommand: parse, call, print. Heavy imports wait inside `run`."""
