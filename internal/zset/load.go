package zset

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/sideboard/sideboard/internal/rank"
)

// ErrSuperseded means that another process holds the rebuild's lease or has
// changed the sub-board, or that Redis lost what was loaded so far.
var ErrSuperseded = errors.New("another rebuild of the sub-board has taken over")

const (
	leaseTime = 2 * time.Second
	// stepRows keeps one step of a rebuild to a few milliseconds of Redis's time.
	stepRows = 500
)

// Loader rebuilds one sub-board. Nothing it loads is visible until it is finished.
type Loader struct {
	store    *Store
	sub      rank.Sub
	token    string
	replaces string
	step     int
}

// NewLoader prepares to replace the copy that has a given head, or a missing one
// if that is nil.
func (s *Store) NewLoader(sub rank.Sub, replaces *rank.Head) *Loader {
	l := &Loader{store: s, sub: sub, token: rand.Text()}
	if replaces != nil {
		l.replaces = formatHead(*replaces)
	}
	return l
}

// Load applies changes to distinct members. If final is not nil they are the
// last, and bring the sub-board to that head.
func (l *Loader) Load(ctx context.Context, changes []rank.Change, final *rank.Head) error {
	for last := false; !last; l.step++ {
		n, head := min(len(changes), stepRows), ""
		if last = n == len(changes); last && final != nil {
			head = formatHead(*final)
		}
		ref := l.sub.Ref()
		args := appendEdit([]any{ttl(l.sub.Board), l.token, leaseTime.Milliseconds(), l.step, l.replaces, head}, changes[:n])
		c := &call{script: l.store.load, keys: append(keys(ref), keyStem(ref)+leasePart), args: args}
		l.store.run(ctx, c)
		held, err := c.reply.Bool()
		if err != nil {
			return err
		}
		if !held {
			return ErrSuperseded
		}
		changes = changes[n:]
	}
	return nil
}
