"""The SQLite run store. Its schema is in store/migrations."""
