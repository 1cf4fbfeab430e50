package zset

import (
	"context"
	"errors"

	"github.com/sideboard/sideboard/internal/rank"
)

// ErrDiverged means that Redis is behind the follower, or holds another history.
// Only SQL can say which of the two is right.
var ErrDiverged = errors.New("the sub-board in Redis does not follow from the copy held")

// Fetch answers followers in one round trip. A follower that is further behind
// than Redis's log reaches gets a reset.
func (s *Store) Fetch(ctx context.Context, asks []rank.Ask) ([]rank.Delta, []error) {
	calls := make([]*call, len(asks))
	for i, a := range asks {
		version := int64(-1)
		if a.Following {
			version = int64(a.Cursor.Version)
		}
		calls[i] = &call{script: s.fetch, keys: keys(a.Sub.Ref()), args: []any{ttl(a.Sub.Board), version, string(a.From), a.Rows, rank.PageRows, rank.DeltaBytes}}
	}
	deltas, errs := make([]rank.Delta, len(asks)), make([]error, len(asks))
	s.run(ctx, calls...)
	for i, c := range calls {
		f := fieldsOf(c)
		d := rank.Delta{Head: f.head(), Reset: next[int64](&f) == 1, Rows: f.rows(nil)}
		for f.more() {
			var entry rank.Entry
			entry, f.err = rank.DecodeEntry(next[string](&f))
			d.Entries = append(d.Entries, entry)
		}
		if f.err == nil && !d.Reset && !d.Chained(asks[i].Cursor) {
			f.err = ErrDiverged
		}
		deltas[i], errs[i] = d, f.err
	}
	return deltas, errs
}
