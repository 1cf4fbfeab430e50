// Package fallback is what reads lean on when Redis fails: a breaker that stops
// them from waiting on it, and snapshots that never expire.
package fallback

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
)

// ErrOpen means that the call was not made, because its target has been failing.
var ErrOpen = errors.New("it has been failing, and is not being asked until it recovers")

// Breaker stops calls to a target that keeps failing. Only probes test it while
// it is open, so no caller's request pays for finding out.
type Breaker struct {
	Target string

	breaker *gobreaker.CircuitBreaker[struct{}]
	open    atomic.Bool
}

// NewBreaker makes a closed breaker.
func NewBreaker(target string, log *slog.Logger) *Breaker {
	b := &Breaker{Target: target}
	log = log.With("target", target)
	b.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Name:         target,
		Interval:     2 * time.Second,
		BucketPeriod: 500 * time.Millisecond,
		Timeout:      300 * time.Millisecond,
		MaxRequests:  2, // probes that must succeed in a row
		ReadyToTrip: func(c gobreaker.Counts) bool {
			return c.ConsecutiveFailures >= 3 || c.TotalFailures >= 5 && c.TotalFailures*4 >= c.Requests
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			b.open.Store(to != gobreaker.StateClosed)
			if from == gobreaker.StateClosed {
				log.Warn("breaker opened")
			} else if to == gobreaker.StateClosed {
				log.Warn("breaker closed again")
			}
		},
	})
	return b
}

// Open reports whether calls are being refused.
func (b *Breaker) Open() bool { return b.open.Load() }

// Do makes a call unless the breaker is open. Any error counts against the target.
func (b *Breaker) Do(call func() error) error {
	if b.Open() {
		return ErrOpen
	}
	return b.Probe(call)
}

// Probe is [Breaker.Do] for a call that nobody waits on, and that is let through
// now and then to learn whether the target has recovered.
func (b *Breaker) Probe(call func() error) error {
	_, err := b.breaker.Execute(func() (struct{}, error) { return struct{}{}, call() })
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		return ErrOpen
	}
	return err
}
