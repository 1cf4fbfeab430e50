package zset

import (
	"context"
	"errors"

	"github.com/sideboard/sideboard/internal/rank"
)

// Heads returns each sub-board's head, or nil for one that is missing.
func (s *Store) Heads(ctx context.Context, subs []rank.Sub) ([]*rank.Head, error) {
	calls := make([]call, len(subs))
	for i, sub := range subs {
		calls[i].keys = keys(sub.Ref())
	}
	heads := make([]*rank.Head, len(subs))
	for i, reply := range s.run(ctx, s.head, calls) {
		text, err := reply.Text()
		if err != nil && !errors.Is(err, ErrMissing) {
			return nil, err
		}
		if head, err := parseHead(text); err == nil {
			heads[i] = &head
		}
	}
	return heads, nil
}

// Scan lists the sub-boards that have keys in Redis, a page at a time.
type Scan struct {
	store  *Store
	cursor uint64
	done   bool
}

// Scan starts a listing. A sub-board may appear more than once.
func (s *Store) Scan() *Scan { return &Scan{store: s} }

// Done reports whether the listing has ended.
func (s *Scan) Done() bool { return s.done }

// Next returns the next page, which may be empty.
func (s *Scan) Next(ctx context.Context) ([]rank.SubRef, error) {
	names, cursor, err := s.store.client.Scan(ctx, s.cursor, keyPrefix+"{*"+hashPart, 500).Result()
	if err != nil {
		return nil, err
	}
	s.cursor, s.done = cursor, cursor == 0
	refs := make([]rank.SubRef, 0, len(names))
	for _, name := range names {
		if ref, ok := parseHashKey(name); ok {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}

// Drop removes sub-boards from Redis. Their memory is freed in the background.
func (s *Store) Drop(ctx context.Context, subs ...rank.Sub) error {
	pipe := s.client.Pipeline()
	for _, sub := range subs {
		pipe.Unlink(ctx, keys(sub.Ref())...)
	}
	_, err := pipe.Exec(ctx)
	return err
}
