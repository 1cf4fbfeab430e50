package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/sideboard/sideboard/internal/rank"
)

func rowsFrom(sub SubID, from, to rank.Row, n, skip int, dst *[]rank.Row) step {
	return list("rows_from", []any{sub[:], string(from), string(to), n, skip}, dst, scanValue[rank.Row])
}

func rowsBefore(sub SubID, bound rank.Row, n, skip int, dst *[]rank.Row) step {
	return list("rows_before", []any{sub[:], string(bound), n, skip}, dst, scanValue[rank.Row])
}

func history(id MemberID, seq int64, limit int, dst *[]Line) step {
	return list("history", append(id.appendArgs(nil), seq, limit), dst, scanLine)
}

// headsOf returns a head for each sub-board, and the step that overwrites those that exist.
func headsOf(subs []rank.Sub) ([]Head, step) {
	heads := make([]Head, len(subs))
	wanted := make(map[SubID][]int, len(subs))
	args := make([]any, len(subs))
	for i, sub := range subs {
		heads[i] = NewHead(sub)
		wanted[heads[i].ID], args[i] = append(wanted[heads[i].ID], i), heads[i].ID[:]
	}
	return heads, step{"heads", args, func(rows *sql.Rows) error {
		head, err := scanHead(rows)
		for _, i := range wanted[head.ID] {
			heads[i] = head
		}
		return err
	}}
}

// Heads returns each sub-board's head, at version 0 if nobody has written to it.
func (p *Pool) Heads(ctx context.Context, subs ...rank.Sub) ([]Head, error) {
	heads, read := headsOf(subs)
	return heads, p.run(ctx, read)
}

// Fetch answers followers from one state of the database. One whose cursor is
// not in the log, for whatever reason, gets a reset: SQL is the truth.
func (p *Pool) Fetch(ctx context.Context, asks []rank.Ask) ([]rank.Delta, error) {
	subs := make([]rank.Sub, len(asks))
	for i := range asks {
		subs[i] = asks[i].Sub
	}
	heads, read := headsOf(subs)
	deltas, asOf := make([]rank.Delta, len(asks)), time.Now()
	return deltas, p.snapshot(ctx, []step{read}, func(c conn) error {
		for i := range asks {
			deltas[i] = rank.Delta{Head: heads[i].Head, Layout: heads[i].Layout, AsOf: asOf, FromSQL: true}
			if err := fetch(ctx, c, asks[i].Want, &heads[i], &deltas[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func fetch(ctx context.Context, c conn, w rank.Want, head *Head, d *rank.Delta) error {
	if w.Following && w.Cursor.Version < head.Version && !w.Lags(head.Head) {
		room := rank.DeltaBytes
		err := c.run(ctx, step{"changes_after", []any{head.ID[:], int64(w.Cursor.Version)}, func(rows *sql.Rows) error {
			if room <= 0 {
				return nil
			}
			data, err := scanValue[string](rows)
			if err != nil {
				return err
			}
			entry, err := rank.DecodeEntry(data)
			d.Entries, room = append(d.Entries, entry), room-len(data)
			return err
		}})
		if err != nil {
			return err
		}
	}
	if !w.Following || !d.Chained(w.Cursor) {
		d.Reset, d.Entries = true, nil
		w.From, w.Rows = "", rank.PageRows
	}
	if w.Rows == 0 || head.Total == 0 || !d.Reaches() {
		return nil
	}
	return c.run(ctx, rowsFrom(head.ID, w.From, head.Cutoff, w.Rows, 0, &d.Rows))
}

// History returns up to limit of a member's lines after the one numbered seq.
func (p *Pool) History(ctx context.Context, id MemberID, seq int64, limit int) (lines []Line, err error) {
	err = p.run(ctx, history(id, seq, limit, &lines))
	return lines, err
}

// HistoryBackwards returns a member's lines from the one before seq down, or from the last if seq is 0.
func (p *Pool) HistoryBackwards(ctx context.Context, id MemberID, seq int64, limit int) (lines []Line, err error) {
	read := history(id, cmp.Or(seq, math.MaxInt64), limit, &lines)
	read.name = "history_backwards"
	err = p.run(ctx, read)
	return lines, err
}

// Lines returns every board's line under a key, and the line that revokes it.
func (p *Pool) Lines(ctx context.Context, key Key) (lines []Line, err error) {
	err = p.run(ctx, list("lines_by_key", key.appendArgs(nil), &lines, scanLine))
	return lines, err
}

// Members returns the rows of those members who have one.
func (p *Pool) Members(ctx context.Context, ids []MemberID) (members []Member, err error) {
	err = p.run(ctx, list("members", argsOf(ids, (*MemberID).appendArgs), &members, scanMember))
	return members, err
}
