BEGIN;
CREATE TABLE archives (
  path TEXT PRIMARY KEY,
  stamp TEXT NOT NULL,
  offset INTEGER NOT NULL,
  decompressed INTEGER NOT NULL,
  tail BLOB NOT NULL,
  session TEXT NOT NULL,
  project TEXT,
  damage TEXT,
  flaw TEXT
);
-- Only the id is left once a summary has been delivered.
CREATE TABLE summaries (id TEXT PRIMARY KEY, time INTEGER, project TEXT, text TEXT, was_asked INTEGER DEFAULT FALSE);
CREATE INDEX pending ON summaries (project, time) WHERE text IS NOT NULL;
CREATE TABLE pointers (entry TEXT PRIMARY KEY);
PRAGMA user_version = 1;
COMMIT;
