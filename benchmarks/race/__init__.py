"""coevo against other optimisers, on the same simulated endpoint, questions, seed prompt and budget."""
