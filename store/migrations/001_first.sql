CREATE TABLE runs (
    run_id      TEXT PRIMARY KEY,
    started_at  TEXT NOT NULL,
    status      TEXT NOT NULL CHECK (status IN ('running', 'finished', 'stopped', 'failed')),
    stop_reason TEXT NOT NULL,
    verdict     TEXT CHECK (verdict IN ('improved', 'no-evidence', 'worse')),
    task        JSON NOT NULL,  -- the settings; never a key
    materials   JSON NOT NULL,  -- the prompts, seed skills and facts, so that a copy of the store resumes
    origin      JSON NOT NULL,  -- where they were read from, so that later changes can be named
    progress    JSON NOT NULL,
    report      JSON
);

CREATE TABLE questions (
    run_id      TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    position    INTEGER NOT NULL,
    question_id TEXT NOT NULL,
    split       TEXT NOT NULL CHECK (split IN ('train', 'solver_validation', 'generator_validation', 'test')),
    group_id    INTEGER NOT NULL,
    text        TEXT NOT NULL,
    example     JSON NOT NULL,
    PRIMARY KEY (run_id, position)
);
CREATE INDEX questions_by_id ON questions (run_id, question_id);

CREATE TABLE skill_versions (
    run_id         TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    kind           TEXT NOT NULL CHECK (kind IN ('solver', 'generator')),
    version        INTEGER NOT NULL,
    parent_version INTEGER,
    step           INTEGER NOT NULL,
    status         TEXT NOT NULL CHECK (status IN ('seed', 'accepted', 'rejected')),
    text           TEXT NOT NULL,
    skill          JSON NOT NULL,  -- the same text as principles, with their ids
    PRIMARY KEY (run_id, kind, version)
);

CREATE TABLE decisions (
    id       INTEGER PRIMARY KEY,
    run_id   TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    step     INTEGER NOT NULL,
    kind     TEXT NOT NULL CHECK (kind IN ('solver', 'generator')),
    version  INTEGER,  -- null where there was no candidate to try
    accepted BOOLEAN NOT NULL,
    reason   TEXT NOT NULL,
    numbers  JSON NOT NULL,
    edits    JSON NOT NULL
);
CREATE INDEX decisions_by_run ON decisions (run_id, kind);

-- The edits of a shared trial. Adopted ones reach a skill version once they are confirmed together.
CREATE TABLE edits (
    run_id       TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    number       INTEGER NOT NULL,
    step         INTEGER NOT NULL,  -- in which it was proposed
    edit         JSON NOT NULL,
    status       TEXT NOT NULL CHECK (status IN ('refused', 'on-trial', 'dropped', 'adopted', 'confirmed', 'undone')),
    decided_step INTEGER,
    version      INTEGER,  -- of the solver skill that it was confirmed or undone with
    reason       TEXT NOT NULL,
    effect       REAL,  -- on the score, with its 95% interval
    low          REAL,
    high         REAL,
    questions    INTEGER NOT NULL,
    PRIMARY KEY (run_id, number)
);

-- The birth of each wording that a principle has had or been offered. A row is never changed.
CREATE TABLE principles (
    run_id    TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    number    INTEGER NOT NULL,
    kind      TEXT NOT NULL CHECK (kind IN ('solver', 'generator')),
    principle TEXT NOT NULL,  -- its id in the skill, which a new wording keeps
    version   INTEGER NOT NULL,  -- of the wording, from 1
    part      TEXT NOT NULL,
    text      TEXT NOT NULL,
    origin    TEXT NOT NULL CHECK (origin IN ('seed', 'description', 'generator', 'rewriter')),
    born_step INTEGER NOT NULL,
    reason    TEXT NOT NULL,  -- the rewriter's
    born_of   JSON NOT NULL,  -- the misses or audit findings that it answers, each with its question
    edit      INTEGER,  -- its number in `edits`, if it was in a shared trial
    PRIMARY KEY (run_id, number)
);

-- What was known of each, and when. A change adds a row.
CREATE TABLE principle_states (
    id            INTEGER PRIMARY KEY,
    run_id        TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    number        INTEGER NOT NULL,
    recorded_step INTEGER NOT NULL,
    recorded_at   TEXT NOT NULL,
    valid_from    INTEGER,  -- the step whose version of the skill first held it; null if none has
    valid_to      INTEGER,  -- the step whose version no longer held it
    status        TEXT NOT NULL CHECK (status IN ('seed', 'hypothesised', 'validated', 'promoted', 'invalidated')),
    kept          BOOLEAN NOT NULL,  -- by its gate; until it is in force, it awaits a confirmation
    why           TEXT NOT NULL,
    effect        REAL,  -- on the score, or a generator's audit, with its 95% interval
    low           REAL,
    high          REAL,
    shared_by     INTEGER NOT NULL,  -- how many edits that effect is the sum of
    better        JSON NOT NULL,  -- the independent questions that scored higher with it
    worse         INTEGER NOT NULL  -- how many scored lower
);
CREATE INDEX principle_states_by_number ON principle_states (run_id, number, recorded_step);

CREATE VIEW principle_history AS
SELECT * FROM principles JOIN principle_states USING (run_id, number);

-- The lines that are in force, as last recorded.
CREATE VIEW blame AS
SELECT * FROM principle_history AS h
WHERE valid_from IS NOT NULL AND valid_to IS NULL
  AND id = (SELECT max(id) FROM principle_states WHERE run_id = h.run_id AND number = h.number);

CREATE TABLE rollouts (
    id                INTEGER PRIMARY KEY,
    run_id            TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    step              INTEGER NOT NULL,
    split             TEXT NOT NULL,
    question_id       TEXT NOT NULL,
    solver_version    INTEGER NOT NULL,
    generator_version INTEGER NOT NULL,
    edits             JSON,  -- in a shared trial, the numbers of the edits on trial that were added to that version
    answer            TEXT,
    score             REAL,  -- null is unscored, and `problem` says why
    grades            JSON NOT NULL,
    problem           TEXT NOT NULL,
    first_attempt     JSON,  -- where the answer is a second attempt: the first's answer, score, grades and problem
    calls             JSON NOT NULL  -- the journal's keys for the calls behind it
);
CREATE INDEX rollouts_by_run ON rollouts (run_id, split, step);
CREATE INDEX rollouts_by_question ON rollouts (run_id, question_id);
CREATE INDEX unscored_rollouts ON rollouts (run_id, question_id) WHERE score IS NULL;

CREATE TABLE structural_audits (
    id                INTEGER PRIMARY KEY,
    run_id            TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    step              INTEGER NOT NULL,
    split             TEXT NOT NULL,
    question_id       TEXT NOT NULL,
    generator_version INTEGER NOT NULL,
    rubric            JSON NOT NULL,
    adequacy          REAL NOT NULL,
    rationale         TEXT NOT NULL,
    bad_answer        TEXT NOT NULL,
    repair            TEXT NOT NULL,
    calls             JSON NOT NULL
);
CREATE INDEX structural_audits_by_run ON structural_audits (run_id, step);

CREATE TABLE near_ties (
    id            INTEGER PRIMARY KEY,
    run_id        TEXT NOT NULL REFERENCES runs DEFERRABLE INITIALLY DEFERRED,
    step          INTEGER NOT NULL,
    split         TEXT NOT NULL,
    question_id   TEXT NOT NULL,
    usable        BOOLEAN NOT NULL,  -- the auditor preferred `first`, over both orders
    first         TEXT NOT NULL,
    second        TEXT NOT NULL,
    reason        TEXT NOT NULL,
    margin_before REAL,
    margin_after  REAL,
    calls         JSON NOT NULL
);
CREATE INDEX near_ties_by_run ON near_ties (run_id, step);

-- Every call to a model or to a user's function, stored as it arrives.
CREATE TABLE journal (
    id                INTEGER PRIMARY KEY,
    job               TEXT NOT NULL,  -- a run's id, or that of a grading or an evaluation
    key               TEXT,           -- null for a call that is counted but never replayed
    step              INTEGER NOT NULL,
    commits           INTEGER NOT NULL,  -- how many commits the run had made when the call began
    role              TEXT NOT NULL,
    purpose           TEXT NOT NULL,
    model             TEXT NOT NULL,
    is_function       BOOLEAN NOT NULL,
    status            TEXT NOT NULL CHECK (status IN ('ok', 'unusable', 'too-long', 'lost')),
    prompt_tokens     INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    cached_tokens     INTEGER NOT NULL,
    estimated         BOOLEAN NOT NULL,  -- the endpoint gave no usage
    usd               REAL,              -- null is unknown, not free
    seconds           REAL NOT NULL,
    problem           TEXT NOT NULL,
    cut_off           BOOLEAN NOT NULL,
    logprobs          JSON,
    reply             TEXT NOT NULL,
    request           JSON NOT NULL
);
CREATE UNIQUE INDEX journal_by_key ON journal (job, key);
-- It holds all that the sums need, so that they never read the requests.
CREATE INDEX journal_sums ON journal (
    job, role, purpose, model, is_function, status, step, commits, prompt_tokens, completion_tokens, usd, seconds, key
);

-- What an endpoint refused once, and is not asked again.
CREATE TABLE adaptations (
    job     TEXT NOT NULL,
    model   TEXT NOT NULL,
    setting TEXT NOT NULL,
    value   JSON NOT NULL,
    reason  TEXT NOT NULL,
    PRIMARY KEY (job, model, setting)
);

CREATE VIEW calls AS
SELECT id, job AS run_id, step, role, purpose, model, status, prompt_tokens, completion_tokens, cached_tokens,
       estimated, usd, seconds, problem, request, reply
FROM journal
WHERE NOT is_function;
