package backend

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sideboard/sideboard/backend/store"
	"github.com/sideboard/sideboard/internal/api"
	"github.com/sideboard/sideboard/internal/rank"
)

// Time limits on a request's work.
const (
	briefly = 10 * time.Second
	// atLength is for work that grows with the size of a board.
	atLength = 9 * time.Minute
)

// handler answers a request within ctx's time limit.
type handler func(ctx context.Context, request *fasthttp.RequestCtx) error

// handle adds a route that runs under a time limit. The limit is its own: a
// request's context ends at shutdown, and not when its caller leaves.
func (b *Backend) handle(pattern string, audience api.Audience, limit time.Duration, h handler) {
	b.router.Handle(pattern, audience, func(request *fasthttp.RequestCtx) error {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		err := h(ctx, request)
		if errors.Is(err, store.ErrUncertain) {
			return rank.Uncertain("", err)
		}
		return err
	})
}

// boardOf finds the board in a request's path, as it is now.
func (b *Backend) boardOf(request *fasthttp.RequestCtx) (*rank.Board, error) {
	id := api.Param(request, "rank_id")
	if err := rank.CheckName("rank_id", id); err != nil {
		return nil, err
	}
	return b.catalog.Fresh().Require(id)
}

// subOf finds the sub-board of a request that has a board in its path and is
// addressed like a read. It passes over the query parameters named in others.
func (b *Backend) subOf(request *fasthttp.RequestCtx, others ...string) (rank.Sub, error) {
	board, err := b.boardOf(request)
	if err != nil {
		return rank.Sub{}, err
	}
	return api.Address(request, board, others...)
}

// pageSize reads the limit of a listing.
func pageSize(request *fasthttp.RequestCtx) (int, error) {
	return api.Number(request, "limit", 100, 1, api.MaxLimit)
}

// flag reads a query parameter that is true or false, and false if absent.
func flag(request *fasthttp.RequestCtx, name string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(string(request.QueryArgs().Peek(name)), "false"))
	if err != nil {
		return false, rank.Malformed.At(name, "must be true or false")
	}
	return value, nil
}

// pageOf cuts a listing that was read with one item to spare, and gives what to
// pass as "after" for the next page, or nil if there is none.
func pageOf[T any](items []T, limit int, cursor func(T) string) ([]T, *string) {
	if len(items) <= limit {
		return items, nil
	}
	next := cursor(items[limit-1])
	return items[:limit], &next
}

func createdOrOK(created bool) int {
	if created {
		return fasthttp.StatusCreated
	}
	return fasthttp.StatusOK
}
