// Package zset keeps sub-boards in Redis: the key layout, and the Lua that reads
// them, applies the change log to them and rebuilds them.
//
// Redis holds a sub-board either whole, at some version that SQL has had, or not
// at all: one that is loading or half evicted is reported as [ErrMissing].
package zset

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// ErrMissing means that Redis does not hold the sub-board, or not all of it.
var ErrMissing = errors.New("the sub-board is not in Redis")

// Store is one Redis deployment. Every call ends by its context's deadline.
type Store struct {
	client redis.UniversalClient

	read, fetch, apply, load, head *redis.Script
}

//go:embed lua
var lua embed.FS

func script(names ...string) *redis.Script {
	var source []byte
	for _, name := range append([]string{"common"}, names...) {
		part, err := lua.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

// Open prepares a store from its URL. It connects on first use. Roots, if not
// nil, are the authorities that a rediss:// server's certificate must come from.
func Open(url string, roots *x509.CertPool) (*Store, error) {
	options, err := redis.ParseURL(url)
	if err != nil || strings.Contains(url, ",") {
		// The parser's message would show the password.
		return nil, errors.New("expected redis://[user:password@]host:port[/db] or rediss://…")
	}
	if options.TLSConfig != nil {
		options.TLSConfig.RootCAs, options.TLSConfig.MinVersion = roots, tls.VersionTLS12
	}
	// The callers have a fallback, so a quick failure serves them better than a retry.
	options.ContextTimeoutEnabled, options.MaxRetries, options.DialerRetries = true, -1, 1
	options.DialTimeout, options.PoolSize = time.Second, 32
	options.Protocol, options.DisableIdentity = 2, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &Store{
		client: redis.NewClient(options),
		read:   script("read"),
		fetch:  script("fetch"),
		apply:  script("edit", "apply"),
		load:   script("edit", "load"),
		head:   script("head"),
	}, nil
}

// Close drops the store's connections.
func (s *Store) Close() error { return s.client.Close() }

// call is the keys and arguments of one run of a script.
type call struct {
	keys []string
	args []any
}

// run makes the calls in one pipeline. A missing sub-board is [ErrMissing].
func (s *Store) run(ctx context.Context, script *redis.Script, calls []call) []*redis.Cmd {
	replies := make([]*redis.Cmd, len(calls))
	pipe := s.client.Pipeline()
	for i, c := range calls {
		replies[i] = script.EvalSha(ctx, pipe, c.keys, c.args...)
	}
	_, _ = pipe.Exec(ctx) // each reply carries its own error

	// Redis forgets scripts when it restarts. The first call to be repeated brings the source.
	eval := script.Eval
	for i, reply := range replies {
		if reply.Err() != nil && redis.HasErrorPrefix(reply.Err(), "NOSCRIPT") {
			replies[i], eval = eval(ctx, pipe, calls[i].keys, calls[i].args...), script.EvalSha
		}
	}
	_, _ = pipe.Exec(ctx)

	for _, reply := range replies {
		if errors.Is(reply.Err(), redis.Nil) {
			reply.SetErr(ErrMissing)
		}
	}
	return replies
}

// fields reads a script's reply in order, and remembers the first surprise.
type fields struct {
	rest []any
	err  error
}

func fieldsOf(reply *redis.Cmd) fields {
	rest, err := reply.Slice()
	return fields{rest, err}
}

func (f *fields) more() bool { return f.err == nil && len(f.rest) > 0 }

func next[T string | int64](f *fields) (value T) {
	ok := f.more()
	if ok {
		value, ok = f.rest[0].(T)
		f.rest = f.rest[1:]
	}
	if !ok && f.err == nil {
		f.err = fmt.Errorf("a Redis script's reply lacks a %T", value)
	}
	return value
}
