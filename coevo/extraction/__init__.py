"""Event extraction with verifiable rewards, after EAGER. Pure, and loaded only by a task that has an event schema."""
