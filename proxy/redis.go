package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sideboard/sideboard/fallback"
	"github.com/sideboard/sideboard/internal/merge"
	"github.com/sideboard/sideboard/internal/rank"
	"github.com/sideboard/sideboard/internal/zset"
)

const (
	// redisTimeout is the longest that a Redis which hangs can delay a read.
	redisTimeout = 250 * time.Millisecond
	// pollInterval is how often pulses and the catalog's revision are looked at.
	pollInterval = 100 * time.Millisecond
)

var (
	errNotVouched = errors.New("no backend vouches for Redis")
	errNoStore    = errors.New("this sidecar has no --redis of the board's store name")
)

// redisLink is one Redis store as the sidecar finds it. A nil link is a store
// that the sidecar was not given, whose boards are read through the backend.
type redisLink struct {
	store   *zset.Store
	breaker *fallback.Breaker
	lookups *merge.Merger[*zset.Lookup]
	log     *slog.Logger
	state   atomic.Pointer[redisState]
}

// redisState is what the last poll found.
type redisState struct {
	revision int64
	// pulses has, by SQL store, when Redis was last known to have all its commits, by our clock.
	pulses map[string]time.Time
	// doubted is when Redis last failed or was seen to have lost something. Only a later pulse counts.
	doubted time.Time
}

func newRedisLink(name string, store *zset.Store, log *slog.Logger) *redisLink {
	l := &redisLink{store: store, breaker: fallback.NewBreaker("redis/"+name, log), log: log.With("store", name)}
	l.lookups = merge.New(merge.Options{Workers: 2, Batch: 128, Queue: 8192, Timeout: redisTimeout}, l.readAll)
	l.state.Store(&redisState{})
	return l
}

// poll reads the pulses. It is also the breaker's probe.
func (l *redisLink) poll(ctx context.Context, boards *rank.Catalog) {
	names := []string{rank.DefaultStore}
	for _, b := range boards.Boards {
		if !slices.Contains(names, b.SQLStore) {
			names = append(names, b.SQLStore)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	last := l.state.Load()
	next := *last
	err := l.breaker.Probe(func() error {
		vitals, err := l.store.Vitals(ctx, names...)
		if err != nil {
			return err
		}
		now := time.Now()
		next.revision, next.pulses = vitals.Revision, map[string]time.Time{}
		for i, name := range names {
			if !vitals.Pulses[i].IsZero() {
				next.pulses[name] = now.Add(-max(vitals.Now.Sub(vitals.Pulses[i]), 0))
			}
		}
		return nil
	})
	// One slow answer is the breaker's business. A lost connection may be a restart from an old file.
	if err != nil && !timedOut(err) {
		next.doubted = time.Now()
	}
	if err != nil && !errors.Is(err, fallback.ErrOpen) {
		l.log.Warn("Redis is not answering", "error", err)
	}
	l.state.Store(&next)
}

func timedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

// vouchedFor reports whether Redis can be taken to be up to date on a board.
func (l *redisLink) vouchedFor(b *rank.Board) bool {
	if l == nil || l.breaker.Open() {
		return false
	}
	state := l.state.Load()
	pulse := state.pulses[b.SQLStore]
	return pulse.After(state.doubted) && time.Since(pulse) < zset.PulseLife
}

// read joins a pipeline with the other reads that are waiting.
func (l *redisLink) read(sub rank.Sub, q *rank.Query, r *rank.Result) error {
	if l == nil {
		return errNoStore
	}
	lookup := &zset.Lookup{Sub: sub, Query: q, Result: r}
	err := l.lookups.Do(lookup)
	return cmp.Or(err, lookup.Err)
}

func (l *redisLink) readAll(ctx context.Context, lookups []*zset.Lookup) {
	err := l.breaker.Do(func() error {
		l.store.Read(ctx, lookups)
		return fault(lookups[len(lookups)-1].Err)
	})
	if errors.Is(err, fallback.ErrOpen) {
		for _, lookup := range lookups {
			lookup.Err = err
		}
	}
}

// fetch dates each delta: now, or the last pulse if Redis may have fallen behind since.
func (l *redisLink) fetch(ctx context.Context, asks []rank.Ask) (deltas []rank.Delta, errs []error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	asked, err := time.Now(), errNoStore
	if l != nil {
		err = l.breaker.Do(func() error {
			deltas, errs = l.store.Fetch(ctx, asks)
			return fault(errs[len(errs)-1])
		})
	}
	if deltas == nil {
		return make([]rank.Delta, len(asks)), slices.Repeat([]error{err}, len(asks))
	}
	for i := range deltas {
		if b := asks[i].Sub.Board; l.vouchedFor(b) {
			deltas[i].AsOf = asked
		} else if deltas[i].AsOf = l.state.Load().pulses[b.SQLStore]; deltas[i].AsOf.IsZero() && errs[i] == nil {
			errs[i] = errNotVouched // there is no age to state
		}
	}
	return deltas, errs
}

// fault leaves out the errors that a healthy Redis gives. A pipeline's last call
// stands for all of them, since a connection that fails takes the rest with it.
func fault(err error) error {
	if errors.Is(err, zset.ErrMissing) || errors.Is(err, zset.ErrDiverged) {
		return nil
	}
	return err
}
