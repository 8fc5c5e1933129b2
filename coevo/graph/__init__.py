"""The state machine. Start reading at `wiring`."""
