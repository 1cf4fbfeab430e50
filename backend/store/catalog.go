package store

import (
	"context"
	"database/sql"

	"github.com/go-json-experiment/json"

	"github.com/sideboard/sideboard/internal/rank"
)

// Catalog is the boards and pins that one store holds.
type Catalog struct {
	Revision int64
	Boards   []rank.Record
	Pins     []rank.Pin
}

func scanJSON[T any](rows *sql.Rows) (value T, err error) {
	data, err := scanValue[[]byte](rows)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

// Revision returns the revision of the store's catalog.
func (db *DB) Revision(ctx context.Context) (revision int64, err error) {
	err = db.catalog.run(ctx, get("revision", nil, &revision))
	return revision, err
}

// Catalog reads the store's boards and pins.
func (db *DB) Catalog(ctx context.Context) (c Catalog, err error) {
	err = db.catalog.snapshot(ctx, []step{
		get("revision", nil, &c.Revision),
		list("boards", nil, &c.Boards, scanJSON[rank.Record]),
		list("pins", nil, &c.Pins, scanJSON[rank.Pin]),
	}, func(conn) error { return nil })
	return c, err
}

// Fence is a transaction that no commit overlaps, in any backend: those under
// way have ended before it begins, and later ones see what it did.
type Fence struct {
	tx      Tx
	revised bool
}

// Fenced runs change behind a fence, and commits if it succeeds. It may run change again.
func (db *DB) Fenced(ctx context.Context, change func(*Fence) error) error {
	for {
		if err := db.fenced(ctx, change); !Contended(err) {
			return err
		}
	}
}

func (db *DB) fenced(ctx context.Context, change func(*Fence) error) error {
	c, err := db.writes.conn(ctx)
	if err != nil {
		return err
	}
	defer c.rollback()
	f := &Fence{tx: Tx{conn: c}}
	if err := c.run(ctx, do("begin"), get("lock_catalog", nil, &f.tx.Revision)); err != nil {
		return err
	}
	if err := change(f); err != nil {
		return err
	}
	if f.revised {
		f.tx.later(do("next_revision"))
	}
	return f.tx.Commit(ctx)
}

func (f *Fence) revise(s step) {
	f.tx.later(s)
	f.revised = true
}

// Board reads a board, or returns nil.
func (f *Fence) Board(ctx context.Context, id string) (*rank.Board, error) {
	var records []rank.Record
	if err := f.tx.run(ctx, list("board", []any{id}, &records, scanJSON[rank.Record])); err != nil || len(records) == 0 {
		return nil, err
	}
	return rank.NewBoard(records[0])
}

// HasScores reports whether anything has been committed to a board.
func (f *Fence) HasScores(ctx context.Context, board int64) (scored bool, err error) {
	err = f.tx.run(ctx, get("board_has_scores", []any{board}, &scored))
	return scored, err
}

// HasSettled reports whether any of a board's sub-boards is settled.
func (f *Fence) HasSettled(ctx context.Context, board int64) (settled bool, err error) {
	err = f.tx.run(ctx, get("board_has_settled", []any{board}, &settled))
	return settled, err
}

// SaveBoard adds or changes a board.
func (f *Fence) SaveBoard(r rank.Record) error {
	data, err := json.Marshal(r)
	f.revise(do("save_board", r.UID, r.ID, data))
	return err
}

// RetireBoard deletes a board at once, and leaves its rows for [DB.Purge].
func (f *Fence) RetireBoard(uid int64) { f.revise(do("retire_board", uid)) }

// MoveBans gives a board's bans to its successor.
func (f *Fence) MoveBans(from, to int64) { f.tx.later(do("move_bans", to, from)) }

// SavePin adds or changes a pin.
func (f *Fence) SavePin(p rank.Pin) error {
	data, err := json.Marshal(p)
	f.revise(do("save_pin", p.Name, data))
	return err
}

// Pins reads the pins.
func (f *Fence) Pins(ctx context.Context) (pins []rank.Pin, err error) {
	err = f.tx.run(ctx, list("pins", nil, &pins, scanJSON[rank.Pin]))
	return pins, err
}

// DeletePin removes a pin.
func (f *Fence) DeletePin(name string) { f.revise(do("delete_pin", name)) }

// Revoke makes every later write under a key count for nothing.
func (f *Fence) Revoke(key Key, now rank.Time) {
	line := Line{ID: LineID{Key: key}, Posting: rank.Posting{Time: now}, Revoked: true, RecordedAt: now}
	f.tx.later(do("add_revocation", line.appendArgs(nil)...))
}
