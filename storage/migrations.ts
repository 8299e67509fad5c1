import { requestSchema } from './requests.ts';
import { seenFilesSchema } from './seen-files.ts';
import { terminalSchema } from './terminals.ts';
import { workspaceSchema } from './workspaces.ts';

/** Step N takes a database from `user_version` N to N + 1. A released step never changes: add another. */
export const migrations: readonly string[] = [
  `
  CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    name TEXT UNIQUE,
    kind TEXT NOT NULL,
    parent TEXT REFERENCES conversations ON DELETE SET NULL,
    parent_call INTEGER,
    head INTEGER REFERENCES entries,
    title TEXT NOT NULL,
    model TEXT NOT NULL,
    effort TEXT,
    mode TEXT NOT NULL,
    budget REAL,
    tools TEXT,
    term TEXT,
    workspace TEXT NOT NULL,
    origin TEXT,
    input_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    unpriced_steps INTEGER NOT NULL,
    context_used INTEGER NOT NULL,
    context_size INTEGER,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX conversations_by_parent ON conversations (parent, updated);
  CREATE INDEX conversations_by_head ON conversations (head);
  CREATE INDEX conversations_by_workspace ON conversations (workspace);
  CREATE INDEX conversations_by_origin ON conversations (origin);

  -- AUTOINCREMENT, because the pty host knows a call by its entry's id, which must never be used again.
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    parent INTEGER REFERENCES entries,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    text TEXT NOT NULL,
    fields TEXT NOT NULL
  ) STRICT;
  CREATE INDEX entries_by_parent ON entries (parent);
  CREATE INDEX entries_by_conversation ON entries (conversation);

  CREATE VIRTUAL TABLE entry_text USING fts5(text, content = entries, content_rowid = id, columnsize = 0);
  -- Entries are indexed in batches, off the path of a step. This is the last one that has been.
  CREATE TABLE indexed (entry INTEGER NOT NULL) STRICT;
  INSERT INTO indexed VALUES (0);
  CREATE TRIGGER unindex_entry AFTER DELETE ON entries WHEN old.id <= (SELECT entry FROM indexed) BEGIN
    INSERT INTO entry_text (entry_text, rowid, text) VALUES ('delete', old.id, old.text);
  END;

  CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    message INTEGER,
    status TEXT NOT NULL,
    reason TEXT,
    "limit" TEXT,
    on_request TEXT NOT NULL,
    steps_left INTEGER,
    timeout REAL,
    started INTEGER NOT NULL,
    ended INTEGER
  ) STRICT;
  CREATE INDEX runs_by_conversation ON runs (conversation);
  CREATE INDEX runs_by_status ON runs (status);

  CREATE TABLE started_calls (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    call INTEGER NOT NULL,
    PRIMARY KEY (conversation, call)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE queued_messages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    text TEXT NOT NULL
  ) STRICT;
  ${requestSchema}
  ${terminalSchema}
  ${workspaceSchema}
  ${seenFilesSchema}
  `,
];
