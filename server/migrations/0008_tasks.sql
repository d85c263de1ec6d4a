CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    state TEXT NOT NULL, -- JSON: State
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX tasks_by_owner ON tasks (owner, created_at, id);
CREATE INDEX tasks_by_end ON tasks (ended_at);

-- A step's result is the text of its turn, and is kept only there.
CREATE TABLE task_steps (
    task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    place BIGINT NOT NULL,
    run TEXT NOT NULL, -- JSON: StepRun
    plan TEXT NOT NULL, -- JSON: StepPlan
    PRIMARY KEY (task, place)
);
