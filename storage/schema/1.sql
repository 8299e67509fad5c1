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
-- The entries of one `conversation` are an unbroken stretch that ends at its head.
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
CREATE INDEX messages_by_conversation ON entries (conversation) WHERE type = 'user';

-- It is given text as storage/words.ts folds it, so it cannot take its content from `entries`.
CREATE VIRTUAL TABLE entry_text USING fts5(text, content = '', contentless_delete = 1, tokenize = ascii);
-- Entries are indexed in batches, off the path of a step. This is the last one that has been.
CREATE TABLE indexed (entry INTEGER NOT NULL) STRICT;
INSERT INTO indexed VALUES (0);
CREATE TRIGGER unindex_entry AFTER DELETE ON entries WHEN old.id <= (SELECT entry FROM indexed) BEGIN
  DELETE FROM entry_text WHERE rowid = old.id;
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

-- Requests, and what `approve --always` granted.
CREATE TABLE requests (
  id TEXT PRIMARY KEY,
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  call INTEGER NOT NULL,
  fingerprint TEXT,
  durable INTEGER NOT NULL,
  info TEXT,
  offer TEXT,
  outcome TEXT,
  answerer TEXT,
  remark TEXT
) STRICT;
CREATE INDEX requests_by_call ON requests (conversation, call);

CREATE TABLE saved_rules (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  project TEXT NOT NULL,
  rule TEXT NOT NULL,
  exact INTEGER NOT NULL,
  UNIQUE (project, rule, exact)
) STRICT;

CREATE TABLE grants (
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  subject TEXT NOT NULL,
  PRIMARY KEY (conversation, subject)
) STRICT, WITHOUT ROWID;

-- Terminals.
CREATE TABLE terminals (
  key TEXT PRIMARY KEY,
  conversation TEXT REFERENCES conversations ON DELETE CASCADE,
  name TEXT NOT NULL,
  host TEXT,
  left_sandbox INTEGER NOT NULL,
  running TEXT,
  cols INTEGER NOT NULL,
  rows INTEGER NOT NULL
) STRICT;
CREATE INDEX terminals_by_conversation ON terminals (conversation);

CREATE TABLE shell_states (
  id INTEGER PRIMARY KEY,
  terminal TEXT NOT NULL REFERENCES terminals ON DELETE CASCADE,
  entry INTEGER NOT NULL,
  root TEXT NOT NULL,
  cwd TEXT NOT NULL,
  exports TEXT NOT NULL,
  sandboxed INTEGER NOT NULL
) STRICT;
CREATE INDEX shell_states_by_terminal ON shell_states (terminal);

-- Snapshots, copies and picks.
CREATE TABLE spans (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation TEXT NOT NULL,
  family TEXT NOT NULL,
  home TEXT NOT NULL,
  root TEXT NOT NULL,
  message INTEGER,
  state TEXT NOT NULL,
  started INTEGER NOT NULL,
  undone INTEGER,
  before TEXT,
  after TEXT,
  details TEXT NOT NULL
) STRICT;
CREATE INDEX spans_by_conversation ON spans (conversation);
CREATE INDEX spans_by_family ON spans (family);
CREATE INDEX spans_by_message ON spans (message);
CREATE INDEX spans_by_home ON spans (home) WHERE before IS NOT NULL;
CREATE INDEX open_spans ON spans (state) WHERE state = 'open';

CREATE TABLE copies (
  conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
  family TEXT NOT NULL,
  home TEXT NOT NULL,
  root TEXT NOT NULL,
  base TEXT NOT NULL,
  start TEXT NOT NULL,
  entry INTEGER,
  inherits TEXT NOT NULL
) STRICT;
CREATE INDEX copies_by_family ON copies (family);

CREATE TABLE checks (
  conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
  command TEXT NOT NULL,
  tree TEXT,
  code INTEGER,
  output TEXT NOT NULL
) STRICT;

CREATE TABLE journals (staging TEXT PRIMARY KEY, phase TEXT NOT NULL, plan TEXT NOT NULL) STRICT;

CREATE TABLE workspace_warnings (
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  text TEXT NOT NULL,
  PRIMARY KEY (conversation, text)
) STRICT, WITHOUT ROWID;

-- The version of each file that a conversation has read or written.
CREATE TABLE seen_files (
  conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
  path TEXT NOT NULL,
  hash TEXT,
  call INTEGER,
  before TEXT,
  after TEXT,
  PRIMARY KEY (conversation, path)
) STRICT, WITHOUT ROWID;
