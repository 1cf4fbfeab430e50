package write

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sideboard/sideboard/internal/rank"
)

// lookback is how many silent periods a carry-over is followed across. Backends
// carry at every turn of a period, so only an outage or a backfill leaves any.
const lookback = 32

// Open makes a sub-board's carry-over, unless it has been made, and any that the
// periods before it still lack. It reports whether the sub-board is vacant: it
// has no scores and no past, so nothing was written.
func (w *Writer) Open(ctx context.Context, sub rank.Sub) (vacant bool, err error) {
	chain := []rank.Sub{sub} // newest first
	for len(chain) <= lookback {
		chain = append(chain, chain[len(chain)-1].Shift(-1))
	}
	pool := w.catalog.DB(sub.Board).Chores
	heads, err := pool.Heads(ctx, chain...)
	if err != nil {
		return false, err
	}
	now := time.Now()
	if !sub.Board.OwesCarry(sub.Period, heads[0].Flags, now) {
		return false, nil
	}
	// Start from the newest period that owes nothing, or else the oldest with scores.
	start := 0
	for i := 1; i < len(chain); i++ {
		if heads[i].Version > 0 {
			if start = i; !sub.Board.OwesCarry(chain[i].Period, heads[i].Flags, now) {
				break
			}
		}
	}
	for i := start; i > 0; i-- {
		var last rank.Result
		if err := pool.Read(ctx, chain[i], &rank.Query{Limit: sub.Board.CarryOver.Top}, &last); err != nil {
			return false, err
		}
		top := slices.DeleteFunc(last.List.Rows, func(row rank.Row) bool { return sub.Board.Carry(row).Score == 0 })
		if len(top) == 0 && heads[i-1].Version == 0 {
			continue // an empty share of nothing: the period stays unwritten
		}
		if err := w.carry(ctx, chain[i-1], top); err != nil || i == 1 {
			return false, err
		}
	}
	if heads[0].Version == 0 {
		return true, nil
	}
	return false, w.carry(ctx, sub, nil)
}

func (w *Writer) carry(ctx context.Context, sub rank.Sub, top []rank.Row) error {
	if err := w.carrying.Acquire(ctx, int64(len(top))); err != nil {
		return err
	}
	defer w.carrying.Release(int64(len(top)))
	o := &op{action: carry, sub: sub, carried: top}
	w.enqueue([]*op{o})
	if p := o.outcome.Problem; p != nil && p.Temporary() {
		// Whether or not the carry-over was committed, what the caller came for was not.
		return rank.Unavailable.New("the carry-over into this period is not made yet (%v); try again shortly", p)
	}
	return o.err()
}

// retryOwed runs again the operations that stood aside for a carry-over. It goes
// a period at a time, so a batch that spans periods carries its own earlier writes.
func (w *Writer) retryOwed(ctx context.Context, ops []*op) {
	byPeriod := map[int64][]*op{}
	for _, o := range ops {
		if o.owed {
			byPeriod[o.sub.Period.Start] = append(byPeriod[o.sub.Period.Start], o)
		}
	}
	for _, start := range slices.Sorted(maps.Keys(byPeriod)) {
		failures := map[rank.SubRef]error{}
		var ready []*op
		for _, o := range byPeriod[start] {
			err, tried := failures[o.sub.Ref()]
			if !tried {
				_, err = w.Open(ctx, o.sub)
				failures[o.sub.Ref()] = err
			}
			if o.fail(err); err == nil {
				o.opened, ready = true, append(ready, o)
			}
		}
		w.enqueue(ready)
	}
}
