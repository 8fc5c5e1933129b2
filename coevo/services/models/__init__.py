"""One path for every call: journal (replay), endpoint (retries), attempt (limits and budget), transport."""
