-- name: heads
SELECT $head_columns FROM heads $by_key WHERE sub IN ({?})

-- name: heads_of_board
SELECT $head_columns FROM heads WHERE board = ? AND type_id >= ? AND type_id < ? ORDER BY type_id DESC LIMIT ?

-- name: unsettled_heads
SELECT $head_columns FROM heads WHERE board = ? AND final = FALSE AND period_start < ? AND archived = FALSE
ORDER BY period_start LIMIT ?

-- name: has_heads_up_to
SELECT 1 FROM heads WHERE board = ? AND archived = FALSE AND final IN (FALSE, TRUE) AND period_start <= ? LIMIT 1

-- name: active_heads
SELECT $head_columns FROM heads WHERE active_hour >= ? ORDER BY active_hour DESC LIMIT ?

-- name: rows_from
SELECT place FROM members $in_order WHERE sub = ? AND place >= ? AND place < ? ORDER BY place LIMIT ? OFFSET ?

-- name: rows_before
SELECT place FROM members $in_order WHERE sub = ? AND place < ? ORDER BY place DESC LIMIT ? OFFSET ?

-- name: count_between
SELECT COUNT(*) FROM members $in_order WHERE sub = ? AND place >= ? AND place < ?

-- name: changes_after
SELECT entry FROM changes WHERE sub = ? AND version > ? ORDER BY version LIMIT 100

-- name: changed_since
SELECT sub, version FROM changes WHERE created_at >= ?

-- name: history
SELECT $ledger_columns FROM ledger WHERE sub = ? AND item_id = ? AND seq > ? ORDER BY seq LIMIT ?

-- name: history_backwards
SELECT $ledger_columns FROM ledger WHERE sub = ? AND item_id = ? AND seq < ? ORDER BY seq DESC LIMIT ?
