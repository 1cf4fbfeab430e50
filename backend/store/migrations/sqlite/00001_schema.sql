-- The MySQL migration of the same number explains these tables.

-- +goose Up
CREATE TABLE catalog (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL) STRICT;
INSERT INTO catalog VALUES (1, 1);

CREATE TABLE reports (backend BLOB PRIMARY KEY, published_at INTEGER NOT NULL, reports BLOB NOT NULL) STRICT;

CREATE TABLE boards (uid INTEGER PRIMARY KEY, rank_id BLOB UNIQUE, record BLOB NOT NULL) STRICT;

CREATE TABLE pins (name BLOB PRIMARY KEY, record BLOB NOT NULL) STRICT;

CREATE TABLE heads (
  sub BLOB PRIMARY KEY, board INTEGER NOT NULL, type_id BLOB NOT NULL, period_start INTEGER NOT NULL,
  version INTEGER NOT NULL, stamp INTEGER NOT NULL, total INTEGER NOT NULL,
  final INTEGER NOT NULL, carried INTEGER NOT NULL, archived INTEGER NOT NULL,
  cutoff BLOB NOT NULL, layout BLOB NOT NULL, updated_at INTEGER NOT NULL, member_rows INTEGER NOT NULL, ledger_rows INTEGER NOT NULL,
  oldest_line INTEGER NOT NULL, ledger_floor INTEGER NOT NULL, active_hour INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX heads_by_board ON heads (board, type_id);
CREATE INDEX heads_by_period ON heads (board, archived, final, period_start);
CREATE INDEX heads_by_activity ON heads (active_hour);

CREATE TABLE members (
  sub BLOB, item_id BLOB, place BLOB, present INTEGER NOT NULL, moved INTEGER NOT NULL,
  score INTEGER NOT NULL, subscore INTEGER NOT NULL, time INTEGER NOT NULL,
  meta BLOB NOT NULL, meta_time INTEGER NOT NULL, postings INTEGER NOT NULL, refunds INTEGER NOT NULL,
  PRIMARY KEY (sub, item_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_in_order ON members (sub, place);

CREATE TABLE ledger (
  source BLOB, idem_key BLOB, board INTEGER, sub BLOB NOT NULL, item_id BLOB NOT NULL, seq INTEGER NOT NULL,
  period_start INTEGER NOT NULL, kind INTEGER NOT NULL, score INTEGER NOT NULL, subscore INTEGER NOT NULL,
  time INTEGER NOT NULL, meta BLOB NOT NULL, version INTEGER NOT NULL, revoked INTEGER NOT NULL,
  recorded_at INTEGER NOT NULL,
  PRIMARY KEY (source, idem_key, board)
) STRICT, WITHOUT ROWID;
CREATE INDEX ledger_by_member ON ledger (sub, item_id, seq);

CREATE TABLE balances (
  sub BLOB, item_id BLOB, place BLOB, present INTEGER NOT NULL, moved INTEGER NOT NULL,
  score INTEGER NOT NULL, subscore INTEGER NOT NULL, time INTEGER NOT NULL,
  meta BLOB NOT NULL, meta_time INTEGER NOT NULL, postings INTEGER NOT NULL, refunds INTEGER NOT NULL,
  PRIMARY KEY (sub, item_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE spent_keys (
  board INTEGER, digest BLOB, sub BLOB NOT NULL, revoked INTEGER NOT NULL,
  PRIMARY KEY (board, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE archives (
  sub BLOB PRIMARY KEY, stage INTEGER NOT NULL, file BLOB NOT NULL,
  next_part INTEGER NOT NULL, next_row INTEGER NOT NULL, resume_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX archives_by_stage ON archives (stage);

CREATE TABLE changes (
  sub BLOB NOT NULL, version INTEGER NOT NULL, entry BLOB NOT NULL, created_at INTEGER NOT NULL,
  PRIMARY KEY (sub, version)
) STRICT;
CREATE INDEX changes_by_time ON changes (created_at);

CREATE TABLE bans (
  board INTEGER, item_id BLOB, banned INTEGER NOT NULL, pending INTEGER,
  PRIMARY KEY (board, item_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX bans_pending ON bans (pending);

CREATE TABLE beats (name BLOB PRIMARY KEY, beat INTEGER NOT NULL) STRICT;

CREATE TABLE failed_events (
  id BLOB PRIMARY KEY, failed_at INTEGER NOT NULL, rank_id BLOB NOT NULL, source BLOB NOT NULL, event_id BLOB NOT NULL,
  code BLOB NOT NULL, detail BLOB NOT NULL, origin BLOB NOT NULL, received_at INTEGER NOT NULL,
  attempts INTEGER NOT NULL, size INTEGER NOT NULL, body BLOB NOT NULL
) STRICT;
CREATE INDEX failed_in_order ON failed_events (failed_at, id, rank_id, code);
