// Package repair keeps Redis equal to SQL. It brings each commit to Redis,
// catches Redis up from the change log, rebuilds what Redis lacks, and vouches
// for Redis to the sidecars for as long as it finds nothing amiss.
//
// SQL is the truth, and nothing here changes it. A failure here never fails a write.
package repair

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sideboard/sideboard/backend/catalog"
	"github.com/sideboard/sideboard/backend/store"
	"github.com/sideboard/sideboard/internal/rank"
	"github.com/sideboard/sideboard/internal/zset"
)

// stepTimeout bounds one exchange with Redis or SQL.
const stepTimeout = 2 * time.Second

// Repairs looks after every Redis store.
type Repairs struct {
	pairs map[pairName]*pair
}

type pairName struct{ redis, sql string }

func pairOf(b *rank.Board) pairName { return pairName{b.RedisStore, b.SQLStore} }

// pair looks after the boards that one SQL store holds and one Redis store
// serves. Pairs share nothing, so one store's fault holds up no other's boards.
type pair struct {
	name    pairName
	redis   *zset.Store
	db      *store.DB
	catalog *catalog.Catalog
	log     *slog.Logger

	catchUps, rebuilds prometheus.Counter

	// fault is why Redis is passed over until the reconciler finds it working.
	fault atomic.Pointer[error]
	// vouched is when the reconciler last found Redis to have every commit.
	vouched atomic.Pointer[time.Time]
	queue   queue
	warm    chan struct{}

	mu sync.Mutex
	// published has the versions this backend brought to Redis since the reconciler last looked.
	published map[store.SubID]uint64
}

// New makes repairs that pass Redis over until [Repairs.Run] finds it working.
func New(boards *catalog.Catalog, dbs map[string]*store.DB, redises map[string]*zset.Store, log *slog.Logger, metrics prometheus.Registerer) *Repairs {
	r := &Repairs{pairs: map[pairName]*pair{}}
	repairs := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "sideboard_repairs_total", Help: "Sub-boards that Redis had to catch up on, or to load again.",
	}, []string{"kind"})
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "sideboard_repairs_pending", Help: "Sub-boards waiting for a repair, or under one.",
	}, func() float64 { return float64(len(r.Pending())) })
	for redisName, redis := range redises {
		for sqlName, db := range dbs {
			p := &pair{
				name: pairName{redisName, sqlName}, redis: redis, db: db, catalog: boards,
				log:      log.With("redis_store", redisName, "sql_store", sqlName),
				catchUps: repairs.WithLabelValues("catch_up"), rebuilds: repairs.WithLabelValues("rebuild"),
				queue: newQueue(), warm: make(chan struct{}, 1), published: map[store.SubID]uint64{},
			}
			p.fail(errors.New("it has not been reached yet"))
			p.vouched.Store(&time.Time{})
			r.pairs[p.name] = p
		}
	}
	return r
}

// Run reconciles and repairs until ctx ends. It calls started once every pair has had a first look.
func (r *Repairs) Run(ctx context.Context, started func()) {
	const menders = 2
	var running, looking sync.WaitGroup
	for _, p := range r.pairs {
		looking.Add(1)
		running.Go(func() { (&reconciler{pair: p}).run(ctx, sync.OnceFunc(looking.Done)) })
		running.Go(func() { p.keepWarm(ctx) })
		for range menders {
			running.Go(func() { p.workQueue(ctx) })
		}
	}
	looking.Wait()
	started()
	running.Wait()
}

// Health says why a Redis store cannot be kept up to date, or returns nil.
func (r *Repairs) Health(redisStore string) error {
	if fault := r.pairs[pairName{redisStore, rank.DefaultStore}].fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Trusted returns a board's Redis store if it is known to be up to date, or else nil.
func (r *Repairs) Trusted(b *rank.Board) *zset.Store {
	if p := r.working(b); p != nil && time.Since(*p.vouched.Load()) < zset.PulseLife {
		return p.redis
	}
	return nil
}

// Mirror brings a changed catalog to Redis at once, and so to the sidecars.
func (r *Repairs) Mirror(ctx context.Context) {
	for name, p := range r.pairs {
		if name.sql == rank.DefaultStore && p.fault.Load() == nil {
			_ = p.mirror(ctx) // or else the reconciler does it
		}
	}
}

// Drop removes one board's sub-boards from Redis.
func (r *Repairs) Drop(ctx context.Context, subs ...rank.Sub) error {
	p, err := r.require(subs[0].Board)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return p.redis.Drop(ctx, subs...)
}

// working returns a board's pair, or nil if its Redis cannot be used.
func (r *Repairs) working(b *rank.Board) *pair {
	if p := r.pairs[pairOf(b)]; p != nil && p.fault.Load() == nil {
		return p
	}
	return nil
}

func (r *Repairs) require(b *rank.Board) (*pair, error) {
	if p := r.working(b); p != nil {
		return p, nil
	}
	return nil, rank.Unavailable.New("Redis store %s is not answering this backend; try again once it is", b.RedisStore)
}

func (p *pair) fail(err error) { p.fault.Store(&err) }

func (p *pair) mirror(ctx context.Context) error {
	boards := p.catalog.Current()
	if boards.Partial {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return p.redis.Mirror(ctx, boards)
}

// resolve finds the sub-board that ref names, if it is this pair's.
func (p *pair) resolve(ref rank.SubRef) (rank.Sub, bool) {
	b := p.catalog.Current().ByUID(ref.UID)
	if b == nil || pairOf(b) != p.name {
		return rank.Sub{}, false
	}
	sub, err := b.ParseSub(ref.TypeID)
	return sub, err == nil
}
