package proxy

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/sideboard/sideboard/fallback"
	"github.com/sideboard/sideboard/internal/chore"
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
	errNoStore    = errors.New("this sidecar has no --redis of the board's store name, or has not found its master")

	lookupOptions = merge.Options{Workers: 2, Batch: 128, Queue: 8192, Timeout: redisTimeout}
)

// redisLink is one Redis store as the sidecar finds it. A nil link is a store
// that the sidecar was not given, whose boards are read through the backend.
type redisLink struct {
	name  string
	store *zset.Store
	log   *slog.Logger
	// masters has those of the store's masters that are being polled.
	masters *xsync.Map[*zset.Node, *masterLink]
}

// masterLink is one master. Masters share nothing, so a dead one affects only its own sub-boards.
type masterLink struct {
	node    *zset.Node
	breaker *fallback.Breaker
	lookups *merge.Merger[*zset.Lookup]
	log     *slog.Logger
	state   atomic.Pointer[redisState]
	// answered is when a pipeline of reads last came back.
	answered atomic.Pointer[time.Time]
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
	return &redisLink{name: name, store: store, log: log.With("store", name), masters: xsync.NewMap[*zset.Node, *masterLink]()}
}

// run polls each of the store's masters until ctx ends. It calls looked after the first round.
func (l *redisLink) run(ctx context.Context, boards *boards, looked func()) {
	l.store.Follow(ctx, l.log, looked, func(ctx context.Context, n *zset.Node, looked func()) {
		m := &masterLink{node: n, breaker: fallback.NewBreaker("redis/"+l.name+"/"+n.Addr, l.log), log: l.log.With("node", n.Addr)}
		m.lookups = merge.New(lookupOptions, func(ctx context.Context, lookups []*zset.Lookup) { m.readAll(ctx, l.store, lookups) })
		m.state.Store(&redisState{})
		m.answered.Store(&time.Time{})
		l.masters.Store(n, m)
		defer l.masters.Delete(n)
		chore.Every(ctx, pollInterval, func() {
			m.poll(ctx, boards.Current())
			looked()
		})
	})
}

// mastersOf goes through the masters of all stores.
func mastersOf(links map[string]*redisLink) iter.Seq[*masterLink] {
	return func(yield func(*masterLink) bool) {
		for _, l := range links {
			for _, n := range l.store.Masters() {
				if m, _ := l.masters.Load(n); m != nil && !yield(m) {
					return
				}
			}
		}
	}
}

// home returns the master that holds a sub-board's head, or nil.
func (l *redisLink) home(sub rank.Sub) *masterLink {
	if l == nil {
		return nil
	}
	m, _ := l.masters.Load(l.store.Home(sub))
	return m
}

// poll reads the pulses. It is also the breaker's probe.
func (m *masterLink) poll(ctx context.Context, boards *rank.Catalog) {
	names := []string{rank.DefaultStore}
	for _, b := range boards.Boards {
		if !slices.Contains(names, b.SQLStore) {
			names = append(names, b.SQLStore)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	last := m.state.Load()
	next := *last
	err := m.breaker.Probe(func() error {
		asked := time.Now() // not after the answer, whose delay would make the pulses seem younger
		vitals, err := m.node.Vitals(ctx, names...)
		if err != nil {
			return fault(err)
		}
		next.revision, next.pulses = vitals.Revision, map[string]time.Time{}
		for i, name := range names {
			if !vitals.Pulses[i].IsZero() {
				next.pulses[name] = asked.Add(-max(vitals.Now.Sub(vitals.Pulses[i]), 0))
			}
		}
		return nil
	})
	// One slow answer is the breaker's business. A lost connection may be a restart from an old file.
	if err != nil && !timedOut(err) {
		next.doubted = time.Now()
	}
	if err != nil && !errors.Is(err, fallback.ErrOpen) {
		m.log.Warn("Redis is not answering", "error", err)
	}
	m.state.Store(&next)
}

func timedOut(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}

// vouchedFor reports whether Redis can be taken to be up to date on a sub-board.
func (l *redisLink) vouchedFor(sub rank.Sub) bool {
	if l == nil {
		return false
	}
	for n := range l.store.Nodes(sub) {
		if m, _ := l.masters.Load(n); m == nil || !m.vouchedFor(sub.Board) {
			return false
		}
	}
	return true
}

func (m *masterLink) vouchedFor(b *rank.Board) bool {
	state := m.state.Load()
	pulse := state.pulses[b.SQLStore]
	return !m.breaker.Open() && pulse.After(state.doubted) && time.Since(pulse) < zset.PulseLife
}

// pulse is when Redis was last known to have all of a sub-board's commits, or zero.
func (l *redisLink) pulse(sub rank.Sub) time.Time {
	if l == nil {
		return time.Time{}
	}
	oldest := time.Now()
	for n := range l.store.Nodes(sub) {
		m, _ := l.masters.Load(n)
		if m == nil {
			return time.Time{}
		}
		if pulse := m.state.Load().pulses[sub.Board.SQLStore]; pulse.Before(oldest) {
			oldest = pulse
		}
	}
	return oldest
}

// read joins a pipeline with the other reads that are waiting.
func (l *redisLink) read(sub rank.Sub, q *rank.Query, r *rank.Result) error {
	m := l.home(sub)
	if m == nil {
		return errNoStore
	}
	lookup := &zset.Lookup{Sub: sub, Query: q, Result: r}
	err := m.lookups.Do(lookup)
	return cmp.Or(err, lookup.Err)
}

func (m *masterLink) readAll(ctx context.Context, store *zset.Store, lookups []*zset.Lookup) {
	// Time spent queueing behind reads that were answered is our own load, and no
	// sign of a hung Redis. Giving up then would only move that load to SQL.
	if deadline, _ := ctx.Deadline(); m.answered.Load().Add(redisTimeout).After(deadline) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), m.answered.Load().Add(redisTimeout))
		defer cancel()
	}
	err := m.breaker.Do(func() error {
		store.Read(ctx, lookups)
		return m.ownFault(lookups[len(lookups)-1].Err)
	})
	if now := time.Now(); err == nil {
		m.answered.Store(&now)
	}
	if errors.Is(err, fallback.ErrOpen) {
		for _, lookup := range lookups {
			lookup.Err = err
		}
	}
}

// fetch answers followers whose sub-boards have one home. It dates each delta:
// now, or the last pulse if Redis may have fallen behind since.
func (l *redisLink) fetch(ctx context.Context, home *masterLink, asks []rank.Ask) (deltas []rank.Delta, errs []error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	asked, err := time.Now(), errNoStore
	if home != nil {
		err = home.breaker.Do(func() error {
			deltas, errs = l.store.Fetch(ctx, asks)
			return home.ownFault(errs[len(errs)-1])
		})
	}
	if deltas == nil {
		return make([]rank.Delta, len(asks)), slices.Repeat([]error{err}, len(asks))
	}
	for i := range deltas {
		if sub := asks[i].Sub; l.vouchedFor(sub) {
			deltas[i].AsOf = asked
		} else if deltas[i].AsOf = l.pulse(sub); deltas[i].AsOf.IsZero() && errs[i] == nil {
			errs[i] = errNotVouched // there is no age to state
		}
	}
	return deltas, errs
}

// ownFault is [fault] without the failures of other masters.
func (m *masterLink) ownFault(err error) error {
	if failure, ok := errors.AsType[*zset.NodeError](err); ok && failure.Node != m.node {
		return nil
	}
	return fault(err)
}

// fault leaves out the errors that a healthy Redis gives. A pipeline's last call
// stands for all of them, since a connection that fails takes the rest with it.
func fault(err error) error {
	if errors.Is(err, zset.ErrMissing) || errors.Is(err, zset.ErrDiverged) {
		return nil
	}
	return err
}
