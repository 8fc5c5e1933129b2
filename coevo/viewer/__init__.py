"""The viewer: the same pages, served from a store or written into one file."""
