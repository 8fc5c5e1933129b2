-- Example queries on the latest run. Try: sqlite3 .coevo/runs.db < store/queries.sql

-- Every version of both skills.
SELECT kind, version, parent_version, step, status, text
FROM skill_versions
WHERE run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
ORDER BY kind DESC, version;

-- Why each candidate was accepted or rejected.
SELECT step, kind, accepted, reason
FROM decisions
WHERE run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
ORDER BY id;

-- The size of each split.
SELECT split, count(*) AS questions
FROM questions
WHERE run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
GROUP BY split;

-- Where the tokens went.
SELECT role, model, count(*) AS calls, sum(prompt_tokens) AS prompt, sum(completion_tokens) AS completion
FROM calls
WHERE run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
GROUP BY role, model;

-- How many near-tie pairs gave a usable preference.
SELECT split, count(*) AS pairs, sum(usable) AS usable
FROM near_ties
WHERE run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
GROUP BY split;

-- Each line of the solver skill, with its origin, its status and its measured effect.
SELECT principle, origin, born_step, status, round(100 * effect, 1) AS points, text
FROM blame
WHERE kind = 'solver' AND run_id = (SELECT run_id FROM runs ORDER BY started_at DESC LIMIT 1)
ORDER BY number;
