package zset

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sideboard/sideboard/internal/rank"
)

// Heads returns each sub-board's head, or nil for one that is missing. If some are moving it
// returns [ErrMoving] as well. Those are nil too, unless it is only a shard that is moving.
func (s *Store) Heads(ctx context.Context, subs []rank.Sub) (heads []*rank.Head, moving error) {
	calls := make([]*call, len(subs))
	for i, sub := range subs {
		calls[i] = &call{script: s.head, keys: keys(sub.Ref())}
	}
	s.run(ctx, calls...)
	heads = make([]*rank.Head, len(subs))
	for i, c := range calls {
		f := fields{[]any{c.reply.Val()}, c.reply.Err()}
		if head := f.head(); f.err == nil && subs[i].Board.Sharded() && head.Version > 0 {
			heads[i], f.err = s.shardedHead(ctx, subs[i], head)
		} else if f.err == nil {
			heads[i] = &head
		}
		if errors.Is(f.err, ErrMoving) {
			moving = f.err
		} else if f.err != nil && !errors.Is(f.err, ErrMissing) {
			return nil, f.err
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
	// sharded has the sub-boards listed for a shard so far. If it is nil, shards do not count.
	sharded map[rank.SubRef]bool
}

// Scan starts a listing of all the master's sub-boards.
func (n *Node) Scan() *Scan { return &Scan{node: n, sharded: map[rank.SubRef]bool{}} }

// ScanHomes is [Node.Scan] without the sub-boards that have only shards here.
func (n *Node) ScanHomes() *Scan { return &Scan{node: n} }

// ScanGained starts a listing of the sub-boards in the slots that the master has now and had not before.
func (n *Node) ScanGained(before, now *Slots) *Scan {
	s := n.Scan()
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
		ref, shard, ok := parseKey(name)
		if !ok || !strings.HasSuffix(name, hashPart) || shard && (s.sharded == nil || s.sharded[ref]) {
			continue
		}
		if refs = append(refs, ref); shard {
			s.sharded[ref] = true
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
	var calls []*call
	for _, sub := range subs {
		for _, stem := range stemsOf(sub) {
			calls = append(calls, &call{script: s.drop, keys: keysOf(stem)})
		}
	}
	s.run(ctx, calls...)
	return firstError(calls)
}

func firstError(calls []*call) error {
	for _, c := range calls {
		if err := c.reply.Err(); err != nil {
			return err
		}
	}
	return nil
}

// HugeRows is the size from which a zset takes Redis milliseconds to free. It is also in common.lua.
const HugeRows = 10_000

// Age keeps shards alive for as long as their root, and removes a huge sub-board that has gone
// unused for its cache_ttl. Its keys outlast that by a grace, since Redis would stall while it expired them.
func (s *Store) Age(ctx context.Context, subs []rank.Sub) error {
	roots := make([]*call, len(subs))
	for i, sub := range subs {
		roots[i] = &call{script: s.age, keys: keys(sub.Ref())}
	}
	s.run(ctx, roots...)
	var shards []*call
	var unused []rank.Sub
	for i, sub := range subs {
		if left, err := roots[i].reply.Int64(); err == nil && left == 0 {
			unused = append(unused, sub)
		} else if left > 0 {
			for _, stem := range stemsOf(sub)[1:] {
				shards = append(shards, &call{script: s.age, keys: keysOf(stem), args: []any{left + time.Second.Milliseconds()}})
			}
		}
	}
	s.run(ctx, shards...)
	if err := cmp.Or(s.Drop(ctx, unused...), firstError(roots), firstError(shards)); !errors.Is(err, ErrMissing) {
		return err
	}
	return nil
}
