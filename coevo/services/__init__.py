"""What touches the outside: model calls, the store, data files and the embedded model."""
