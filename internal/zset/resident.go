package zset

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/sideboard/sideboard/internal/rank"
)

// Heads returns each sub-board's head, or nil for one that is missing. If some
// are nil only because they are moving, it returns [ErrMoving] as well.
func (s *Store) Heads(ctx context.Context, subs []rank.Sub) (heads []*rank.Head, moving error) {
	calls := make([]*call, len(subs))
	for i, sub := range subs {
		calls[i] = &call{script: s.head, keys: keys(sub.Ref())}
	}
	s.run(ctx, calls...)
	heads = make([]*rank.Head, len(subs))
	for i, c := range calls {
		text, err := c.reply.Text()
		if errors.Is(err, ErrMoving) {
			moving = err
		} else if err != nil && !errors.Is(err, ErrMissing) {
			return nil, err
		}
		if head, err := parseHead(text); err == nil {
			heads[i] = &head
		}
	}
	return heads, moving
}

// Scan lists sub-boards that have keys on one master, a page at a time. One may appear more than once.
type Scan struct {
	node   *Node
	cursor uint64
	done   bool
	// slots, if any are left, are the only ones to list.
	slots []int
}

// Scan starts a listing of all the master's sub-boards.
func (n *Node) Scan() *Scan { return &Scan{node: n} }

// ScanGained starts a listing of the sub-boards in the slots that the master has now and had not before.
func (n *Node) ScanGained(before, now *Slots) *Scan {
	s := &Scan{node: n}
	for slot := 0; slot < slotCount && before != now; slot++ {
		if now.contains(slot) && !before.contains(slot) {
			s.slots = append(s.slots, slot)
		}
	}
	s.done = len(s.slots) == 0
	return s
}

// Done reports whether the listing has ended.
func (s *Scan) Done() bool { return s.done }

// Next returns the next page, which may be empty.
func (s *Scan) Next(ctx context.Context) (refs []rank.SubRef, err error) {
	page := s.nextKeys
	if len(s.slots) > 0 {
		page = s.nextSlots
	}
	names, err := page(ctx)
	for _, name := range names {
		if ref, ok := parseHashKey(name); ok {
			refs = append(refs, ref)
		}
	}
	return refs, s.node.explain(err)
}

func (s *Scan) nextKeys(ctx context.Context) ([]string, error) {
	names, cursor, err := s.node.client.Scan(ctx, s.cursor, keyPrefix+"{*"+hashPart, 500).Result()
	if err == nil {
		s.cursor, s.done = cursor, cursor == 0
	}
	return names, err
}

func (s *Scan) nextSlots(ctx context.Context) (names []string, err error) {
	const everyKey = 1 << 20
	pipe := s.node.client.Pipeline()
	replies := make([]*redis.StringSliceCmd, min(len(s.slots), 32))
	for i := range replies {
		replies[i] = pipe.ClusterGetKeysInSlot(ctx, s.slots[i], everyKey)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	for _, reply := range replies {
		names = append(names, reply.Val()...)
	}
	s.slots = s.slots[len(replies):]
	s.done = len(s.slots) == 0
	return names, nil
}

// Drop removes sub-boards from Redis. Their memory is freed in the background.
func (s *Store) Drop(ctx context.Context, subs ...rank.Sub) error {
	calls := make([]*call, len(subs))
	for i, sub := range subs {
		calls[i] = &call{script: s.drop, keys: keys(sub.Ref())}
	}
	s.run(ctx, calls...)
	for _, c := range calls {
		if err := c.reply.Err(); err != nil {
			return err
		}
	}
	return nil
}
