"""Skills, rubrics, gates and statistics: pure, typed and free of I/O."""
