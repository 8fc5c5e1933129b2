"""What a user can ask for, written once for the command line and for Python."""
