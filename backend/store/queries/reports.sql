-- name: publish_reports
REPLACE INTO reports (backend, published_at, reports) VALUES (?, ?, ?)

-- name: stale_reports
SELECT backend FROM reports WHERE published_at < ?

-- name: drop_reports
DELETE FROM reports WHERE backend IN ({?})

-- name: collect_reports
SELECT reports FROM reports WHERE backend <> ? AND published_at >= ?
