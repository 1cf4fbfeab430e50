package zset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sideboard/sideboard/internal/rank"
)

const (
	// PulseLife is how long a pulse vouches for Redis.
	PulseLife = 3 * time.Second

	catalogKey  = keyPrefix + "{catalog}:boards"
	revisionKey = keyPrefix + "{catalog}:revision"
)

func pulseKey(sqlStore string) string { return keyPrefix + "{catalog}:pulse:" + sqlStore }

// Vitals is what Redis says of itself. All its times are by Redis's own clock,
// so no two machines' clocks are compared.
type Vitals struct {
	Now time.Time
	// Pulses has, for each SQL store asked about, the last moment at which a
	// backend found that Redis had all of that store's commits. It is zero if none has.
	Pulses []time.Time
	// Revision is that of the mirrored catalog, or zero.
	Revision int64
}

// Vitals reads the pulses of some SQL stores.
func (s *Store) Vitals(ctx context.Context, sqlStores ...string) (Vitals, error) {
	pipe := s.client.Pipeline()
	now, revision := pipe.Time(ctx), pipe.Get(ctx, revisionKey)
	pulses := make([]*redis.StringCmd, len(sqlStores))
	for i, name := range sqlStores {
		pulses[i] = pipe.Get(ctx, pulseKey(name))
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return Vitals{}, err
	}
	v := Vitals{Now: now.Val(), Pulses: make([]time.Time, len(pulses))}
	v.Revision, _ = revision.Int64()
	for i, pulse := range pulses {
		if micros, err := pulse.Int64(); err == nil {
			v.Pulses[i] = time.UnixMicro(micros)
		}
	}
	return v, now.Err()
}

// Vouch records that Redis had all of an SQL store's commits at a moment read from [Vitals].
func (s *Store) Vouch(ctx context.Context, sqlStore string, at time.Time) error {
	return s.client.Set(ctx, pulseKey(sqlStore), at.UnixMicro(), 0).Err()
}

// Identity changes whenever Redis restarts or another server takes its place,
// either of which may have lost writes. It is empty for a server that will not say.
func (s *Store) Identity(ctx context.Context) (string, error) {
	info := s.client.InfoMap(ctx, "server")
	if _, refused := errors.AsType[redis.Error](info.Err()); refused {
		return "", nil
	}
	return info.Item("Server", "run_id"), info.Err()
}

// Mirror keeps the catalog in Redis, for sidecars that start while no backend answers.
func (s *Store) Mirror(ctx context.Context, c *rank.Catalog) error {
	data, err := c.Encode()
	if err != nil {
		return err
	}
	return s.client.MSet(ctx, catalogKey, data, revisionKey, c.Revision).Err()
}

// Mirrored returns the catalog that [Store.Mirror] kept.
func (s *Store) Mirrored(ctx context.Context) (*rank.Catalog, error) {
	data, err := s.client.Get(ctx, catalogKey).Bytes()
	if err != nil {
		return nil, fmt.Errorf("reading the catalog from Redis: %w", err)
	}
	return rank.DecodeCatalog(data)
}
