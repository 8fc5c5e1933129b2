"""One path for every call: journal, then endpoint (retries, limits, budget), then transport."""
