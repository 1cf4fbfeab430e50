package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/sideboard/sideboard/internal/rank"
)

// ErrUncertain means that a commit was sent and its answer was lost.
var ErrUncertain = errors.New("the database did not confirm the commit")

// Needs names all that a transaction reads, so that one round trip fetches it.
type Needs struct {
	Subs    []SubID
	Keys    []Key
	Spent   []SpentID
	Members []MemberID
	Bans    []BanID
}

// Tx is a transaction that holds some heads locked, and the catalog unchanged.
type Tx struct {
	// Revision is that of the store's catalog.
	Revision int64
	// These are the needed rows that exist.
	Heads   []Head
	Lines   []Line
	Spent   []Spent
	Members []Member
	Bans    []BanID

	conn    conn
	pending []step
}

// Begin locks the heads, in a fixed order, and then reads the rest.
func (db *DB) Begin(ctx context.Context, needs Needs) (*Tx, error) {
	c, err := db.writes.conn(ctx)
	if err != nil {
		return nil, err
	}
	tx := &Tx{conn: c, Members: make([]Member, 0, len(needs.Members))}
	err = c.run(ctx,
		do("begin"),
		get("share_catalog", nil, &tx.Revision),
		list("lock_heads", argsOf(needs.Subs, (*SubID).appendArgs), &tx.Heads, scanHead),
		list("lines_by_key", argsOf(needs.Keys, (*Key).appendArgs), &tx.Lines, scanLine),
		listSpent(needs.Spent, &tx.Spent), // after the lines, which may be leaving meanwhile
		list("members", argsOf(needs.Members, (*MemberID).appendArgs), &tx.Members, scanMember),
		list("banned", argsOf(needs.Bans, (*BanID).appendArgs), &tx.Bans, func(rows *sql.Rows) (id BanID, err error) {
			err = rows.Scan(&id.Board, &id.ItemID)
			return id, err
		}),
	)
	if err != nil {
		c.rollback()
		return nil, err
	}
	return tx, nil
}

// CreateHeads adds any of the heads that are absent. It commits by itself: two
// transactions that each lock an absent row and then insert it would deadlock.
func (db *DB) CreateHeads(ctx context.Context, heads []Head) error {
	slices.SortFunc(heads, func(a, b Head) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return db.writes.run(ctx, do("create_heads", argsOf(heads, (*Head).appendArgs)...))
}

// later holds a step back for the transaction's next round trip.
func (tx *Tx) later(s step) { tx.pending = append(tx.pending, s) }

func (tx *Tx) run(ctx context.Context, s step) error {
	steps := tx.pending
	tx.pending = nil
	return tx.conn.run(ctx, append(steps, s)...)
}

// SaveMembers writes members' rows.
func (tx *Tx) SaveMembers(members []Member) {
	tx.later(do("save_members", argsOf(members, (*Member).appendArgs)...))
}

// SaveHeads writes heads that the transaction has locked.
func (tx *Tx) SaveHeads(heads []Head) {
	tx.later(do("save_heads", argsOf(heads, (*Head).appendArgs)...))
}

// AddLines adds to the ledger.
func (tx *Tx) AddLines(lines []Line) { tx.later(do("add_lines", argsOf(lines, (*Line).appendArgs)...)) }

// RevokeLine marks a line of the ledger as refunded.
func (tx *Tx) RevokeLine(id LineID) {
	tx.later(do("revoke_line", append(id.appendArgs(nil), id.Board)...))
}

// Logged is an entry of one sub-board's change log.
type Logged struct {
	Sub   SubID
	Entry *rank.Entry
}

// Log adds to the change log.
func (tx *Tx) Log(entries []Logged) {
	tx.later(do("add_changes", argsOf(entries, func(l *Logged, args []any) []any {
		return append(args, string(l.Sub[:]), int64(l.Entry.Version), string(l.Entry.Encode()))
	})...))
}

// History returns up to limit of a member's lines after the one numbered seq.
func (tx *Tx) History(ctx context.Context, id MemberID, seq int64, limit int) (lines []Line, err error) {
	err = tx.run(ctx, history(id, seq, limit, &lines))
	return lines, err
}

// RowsFrom returns the first n places from a bound on, ranked or not.
func (tx *Tx) RowsFrom(ctx context.Context, sub SubID, bound rank.Row, n int) (rows []rank.Row, err error) {
	err = tx.run(ctx, rowsFrom(sub, bound, rank.End, n, 0, &rows))
	return rows, err
}

// RowsBefore returns the last n places before a bound, worst first.
func (tx *Tx) RowsBefore(ctx context.Context, sub SubID, bound rank.Row, n int) (rows []rank.Row, err error) {
	err = tx.run(ctx, rowsBefore(sub, bound, n, 0, &rows))
	return rows, err
}

// Commit sends what is pending and commits. An error that is not [Contended] is [ErrUncertain].
func (tx *Tx) Commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := tx.run(ctx, do("commit"))
	switch {
	case err == nil:
		tx.conn.release()
	case !Contended(err):
		err = fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return err
}

// Rollback ends a transaction that has not committed.
func (tx *Tx) Rollback() { tx.conn.rollback() }
