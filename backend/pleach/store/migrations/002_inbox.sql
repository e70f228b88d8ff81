-- How other processes ask the owner of a run for something, and hear back.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id),
    body TEXT NOT NULL,
    answer TEXT
);

-- So that a watcher can tell cheaply whether any run has started or stopped.
CREATE INDEX milestones ON events (run) WHERE body LIKE '{"type":"run.%';
