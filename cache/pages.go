package cache

import (
	"context"
	"time"

	"github.com/allegro/bigcache/v3"
)

const (
	pageShards = 4
	// largestPage is far below a shard's size, since bigcache empties a shard
	// before it refuses an entry too large for it.
	largestPage = 128 << 10
)

// Pages keeps rendered pages in bigcache. A key names one version, so a page is
// never overwritten and never stale, and losing one costs only a render.
type Pages struct {
	cache *bigcache.BigCache
}

// NewPages makes a store of about budget bytes, and at least 4 MiB. It takes memory as it fills.
func NewPages(budget int) (*Pages, error) {
	cache, err := bigcache.New(context.Background(), bigcache.Config{
		Shards:             pageShards,
		HardMaxCacheSize:   max(budget>>20, pageShards),
		LifeWindow:         10 * time.Second, // an old page makes way when a new one is kept
		CleanWindow:        0,                // so no goroutine is needed
		MaxEntriesInWindow: 16 * pageShards,
		MaxEntrySize:       4 << 10,
	})
	return &Pages{cache}, err
}

// Append adds the page under a key to b, and reports whether there was one.
func (p *Pages) Append(b, key []byte) ([]byte, bool) {
	page, err := p.cache.Get(string(key))
	return append(b, page...), err == nil
}

// Keep stores a copy of a page.
func (p *Pages) Keep(key, page []byte) {
	if len(page) <= largestPage {
		_ = p.cache.Set(string(key), page) // a page that is not kept is rendered again
	}
}
