"""What each role does: solve, write rubrics, judge, audit, rewrite, evaluate."""
