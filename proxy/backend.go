package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sideboard/sideboard/fallback"
	"github.com/sideboard/sideboard/internal/peer"
	"github.com/sideboard/sideboard/internal/rank"
)

// backendLink reads through the backend, behind a breaker. Writes go around the
// breaker: they have nowhere else to go.
type backendLink struct {
	client  *peer.Client
	breaker *fallback.Breaker
}

// send makes a call through gate, one of the breaker's two. A backend that
// answers with a problem is working, and that does not count against it.
func send[Request, Reply any](ctx context.Context, l *backendLink, gate func(func() error) error, call peer.Call[Request, Reply], request Request) (reply Reply, err error) {
	broken := gate(func() error {
		reply, _, err = call.Send(ctx, l.client, request)
		if _, refused := errors.AsType[*rank.Problem](err); refused {
			return nil
		}
		return err
	})
	if broken != nil {
		return reply, fmt.Errorf("neither memory nor Redis can answer, and the backend cannot be asked: %w", broken)
	}
	return reply, err
}

// Fetch implements [replica.Source].
func (l *backendLink) Fetch(ctx context.Context, asks []rank.Ask) []rank.Delta {
	const perCall = 2000 // stays inside the backend's limit on a body
	deltas := make([]rank.Delta, 0, len(asks))
	for chunk := range slices.Chunk(asks, perCall) {
		sent := make([]peer.Ask, len(chunk))
		for i, a := range chunk {
			sent[i] = peer.Ask{Ref: a.Sub.Ref(), Want: a.Want}
		}
		asked := time.Now()
		got, err := send(ctx, l, l.breaker.Do, peer.Fetch, sent)
		if err != nil {
			got = slices.Repeat([]rank.Delta{{Problem: rank.AsProblem(err)}}, len(chunk))
		}
		for _, d := range got {
			d.AsOf = asked // by our clock, not the backend's
			deltas = append(deltas, d)
		}
	}
	return deltas
}

func (l *backendLink) read(sub rank.Sub, q *rank.Query, r *rank.Result) (err error) {
	*r, err = send(context.Background(), l, l.breaker.Do, peer.Read, peer.Question{Ref: sub.Ref(), Query: *q})
	return err
}
