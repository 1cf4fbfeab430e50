package zset

import (
	"context"

	"github.com/sideboard/sideboard/internal/rank"
)

// Lookup is one query on its way through a pipeline.
type Lookup struct {
	Sub    rank.Sub
	Query  *rank.Query
	Result *rank.Result
	Err    error
}

// Read answers the lookups in one round trip, each from one version.
func (s *Store) Read(ctx context.Context, lookups []*Lookup) {
	calls := make([]*call, len(lookups))
	for i, l := range lookups {
		q, reach, members := l.Query, 0, l.Query.Members
		if q.Centred() {
			reach, members = q.Reach(), [][]byte{q.Member}
		}
		args := append(make([]any, 0, 6+2*len(members)),
			ttl(l.Sub.Board), l.Sub.Board.RankStyle == rank.Competition, q.From, q.Limit, reach, string(q.Probe))
		for _, id := range members {
			args = append(args, bucket(string(id)), needle(string(id)))
		}
		calls[i] = &call{script: s.read, keys: keys(l.Sub.Ref()), args: args}
	}
	s.run(ctx, calls...)
	for i, c := range calls {
		f, r := fieldsOf(c), lookups[i].Result
		r.Reset(f.head())
		r.At = int(next[int64](&f))
		r.List, r.Near = f.run(r.List.Rows), f.run(r.Near.Rows)
		for f.more() {
			r.Members = append(r.Members, f.run(nil))
		}
		lookups[i].Err = f.err
	}
}

func (f *fields) run(rows []rank.Row) rank.Run {
	return rank.Run{From: int(next[int64](f)), Better: int(next[int64](f)), Rows: f.rows(rows)}
}
