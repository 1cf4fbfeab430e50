package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"

	"github.com/sideboard/sideboard/internal/rank"
)

// FailedEvent is an event that one board could not score, or that could not be read at all.
type FailedEvent struct {
	FailedPlace
	// RankID is empty if the event could not be read.
	RankID          string
	Source, EventID string
	Code            rank.Code
	Detail, Origin  string
	// ReceivedAt stands for the event's time if it has none.
	ReceivedAt rank.Time
	Attempts   int
	// Size is the event's length. Body may be only its start.
	Size int
	Body []byte
}

// FailedPlace is where a failed event stands in the list, which is newest first. It never changes.
type FailedPlace struct {
	FailedAt rank.Time
	ID       string
}

// FailedFilter chooses failed events. An empty field matches all.
type FailedFilter struct {
	RankID string
	Code   rank.Code
}

func (f FailedFilter) args() []any {
	return []any{len(f.RankID), f.RankID, len(f.Code), f.Code}
}

func (f *FailedEvent) appendArgs(args []any) []any {
	return append(args, f.ID, int64(f.FailedAt), f.RankID, f.Source, f.EventID,
		f.Code, f.Detail, f.Origin, int64(f.ReceivedAt), f.Attempts, f.Size, append([]byte{}, f.Body...))
}

func scanFailedEvent(rows *sql.Rows) (f FailedEvent, err error) {
	err = rows.Scan(&f.ID, &f.FailedAt, &f.RankID, &f.Source, &f.EventID,
		&f.Code, &f.Detail, &f.Origin, &f.ReceivedAt, &f.Attempts, &f.Size, &f.Body)
	return f, err
}

// KeepFailedEvents adds those of the events that are not kept already.
func (db *DB) KeepFailedEvents(ctx context.Context, events []FailedEvent) error {
	const statementBytes = 1 << 20 // far inside max_allowed_packet, even with one more event and all of it escaped
	for len(events) > 0 {
		n := 0
		for size := 0; n < len(events) && size < statementBytes; n++ {
			size += len(events[n].Body) + 1024
		}
		if err := db.writes.run(ctx, do("keep_failed_events", argsOf(events[:n], (*FailedEvent).appendArgs)...)); err != nil {
			return err
		}
		events = events[n:]
	}
	return nil
}

// FailAgain counts another attempt at each event, and records its new reason.
func (db *DB) FailAgain(ctx context.Context, events []FailedEvent) error {
	c, err := db.writes.conn(ctx)
	if err != nil {
		return err
	}
	defer c.rollback()
	steps := []step{do("begin")}
	for _, f := range events {
		steps = append(steps, do("fail_again", f.Code, f.Detail, f.ID))
	}
	return c.run(ctx, append(steps, do("commit"))...)
}

// DropFailedEvents deletes failed events, and counts those that were there.
func (db *DB) DropFailedEvents(ctx context.Context, events []FailedEvent) (int64, error) {
	args := argsOf(events, func(f *FailedEvent, args []any) []any { return append(args, f.ID) })
	return db.writes.affect(ctx, do("drop_failed_events", args...))
}

// FailedEvent reads the failed event with an id, or returns nil.
func (p *Pool) FailedEvent(ctx context.Context, id string) (*FailedEvent, error) {
	var events []FailedEvent
	if err := p.run(ctx, list("failed_event", []any{id}, &events, scanFailedEvent)); err != nil || len(events) == 0 {
		return nil, err
	}
	return &events[0], nil
}

// FailedEvents lists failed events from the one after a place, with up to bodyBytes of each body.
// The zero place is before them all.
func (p *Pool) FailedEvents(ctx context.Context, filter FailedFilter, after FailedPlace, limit, bodyBytes int) (events []FailedEvent, err error) {
	at := cmp.Or(int64(after.FailedAt), math.MaxInt64)
	args := slices.Concat([]any{bodyBytes}, filter.args(), []any{at, at, after.ID, limit})
	err = p.run(ctx, list("failed_events", args, &events, scanFailedEvent))
	return events, err
}

// CountFailedEvents counts the failed events that a filter matches.
func (p *Pool) CountFailedEvents(ctx context.Context, filter FailedFilter) (count int64, err error) {
	err = p.run(ctx, get("count_failed_events", filter.args(), &count))
	return count, err
}
