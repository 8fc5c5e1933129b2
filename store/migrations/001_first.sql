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
