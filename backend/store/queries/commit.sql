-- name: share_catalog
SELECT revision FROM catalog WHERE id = 1 $shared

-- name: lock_heads
SELECT $head_columns FROM heads $by_key WHERE sub IN ({?}) ORDER BY sub $exclusive

-- name: lines_by_key
SELECT $ledger_columns FROM ledger $by_key WHERE (source, idem_key) IN $pairs

-- name: members
SELECT $member_columns FROM members $by_key WHERE (sub, item_id) IN $pairs

-- name: banned
SELECT board, item_id FROM bans $by_key WHERE (board, item_id) IN $pairs AND banned

-- name: create_heads
$insert_absent INTO heads ($head_columns, active_hour) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)}

-- name: save_heads mysql
INSERT INTO heads ($head_columns, active_hour) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)}
ON DUPLICATE KEY UPDATE version = VALUES(version), stamp = VALUES(stamp), total = VALUES(total),
  final = VALUES(final), carried = VALUES(carried), archived = VALUES(archived), cutoff = VALUES(cutoff), layout = VALUES(layout),
  updated_at = VALUES(updated_at), member_rows = VALUES(member_rows), ledger_rows = VALUES(ledger_rows),
  oldest_line = VALUES(oldest_line), ledger_floor = VALUES(ledger_floor), active_hour = VALUES(active_hour)
-- name: save_heads sqlite
REPLACE INTO heads ($head_columns, active_hour) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)}

-- name: save_members mysql
INSERT INTO members ($member_columns) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?)}
ON DUPLICATE KEY UPDATE place = VALUES(place), present = VALUES(present), moved = VALUES(moved),
  score = VALUES(score), subscore = VALUES(subscore), time = VALUES(time), meta = VALUES(meta),
  meta_time = VALUES(meta_time), postings = VALUES(postings), refunds = VALUES(refunds)
-- name: save_members sqlite
REPLACE INTO members ($member_columns) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?)}

-- name: add_lines
INSERT INTO ledger ($ledger_columns) VALUES {(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)}

-- name: add_revocation
$insert_absent INTO ledger ($ledger_columns) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)

-- name: revoke_line
UPDATE ledger SET revoked = TRUE WHERE source = ? AND idem_key = ? AND board = ?

-- name: add_changes
INSERT INTO changes (sub, version, entry, created_at) VALUES {(?,?,?,$now)}
