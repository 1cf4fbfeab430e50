package backend

import (
	"cmp"
	"context"

	"github.com/valyala/fasthttp"

	"github.com/sideboard/sideboard/internal/api"
	"github.com/sideboard/sideboard/internal/rank"
)

func (b *Backend) handleMembers() {
	const board = " /admin/boards/{rank_id}"
	b.handle("GET"+board+"/members/{item_id}/history", api.Admin, briefly, b.history)
	b.handle("PUT"+board+"/members/{item_id}", api.Admin, briefly, b.correct)
	b.handle("DELETE"+board+"/members/{item_id}", api.Admin, briefly, b.remove)
	b.handle("GET"+board+"/writes/{key}", api.Admin, briefly, b.findWrite)
	b.handle("GET"+board+"/bans", api.Admin, briefly, b.listBans)
	b.handle("PUT"+board+"/bans/{item_id}", api.Admin, atLength, b.ban)
	b.handle("DELETE"+board+"/bans/{item_id}", api.Admin, atLength, b.ban)
}

// memberOf finds the member in a request's path, and their sub-board.
func (b *Backend) memberOf(request *fasthttp.RequestCtx, others ...string) (rank.Sub, string, error) {
	id, badID := itemOf(request)
	sub, err := b.subOf(request, append(others, "item_id")...)
	return sub, id, cmp.Or(err, badID)
}

// itemOf reads the member's id from the path, or from the query when the path has "-" in its place.
// Browsers and many proxies rewrite a path that holds an id such as "..".
func itemOf(request *fasthttp.RequestCtx) (string, error) {
	id, queried := api.Param(request, "item_id"), request.QueryArgs().PeekMulti("item_id")
	if len(queried) > 1 || len(queried) == 1 && id != "-" {
		return "", rank.Malformed.At("item_id", "is given twice: put - in its place in the path, or leave it out of the query")
	}
	if len(queried) == 1 {
		id = string(queried[0])
	}
	return id, rank.CheckID("item_id", id)
}

// boardWideOf finds the board of a route that is about all its sub-boards. Such a
// request may be addressed like a read all the same, and that is passed over.
func (b *Backend) boardWideOf(request *fasthttp.RequestCtx, others ...string) (*rank.Board, error) {
	board, err := b.boardOf(request)
	if err != nil {
		return nil, err
	}
	return board, api.Only(request, append(append(others, "type_id", "timestamp", "period_offset"), board.DimensionNames...)...)
}

func (b *Backend) correct(ctx context.Context, request *fasthttp.RequestCtx) error {
	sub, id, err := b.memberOf(request)
	var body struct {
		Score api.Score `json:"score"`
	}
	badBody := api.Decode(request.PostBody(), &body)
	score, badScore := body.Score.Require()
	if err = cmp.Or(err, badBody, badScore); err != nil {
		return err
	}
	receipt, err := b.writer.Correct(ctx, sub, id, score)
	if err == nil {
		api.ReplyReceipt(request, &receipt)
	}
	return err
}

func (b *Backend) remove(ctx context.Context, request *fasthttp.RequestCtx) error {
	sub, id, err := b.memberOf(request)
	if err != nil {
		return err
	}
	_, err = b.writer.Remove(ctx, sub, id)
	request.SetStatusCode(fasthttp.StatusNoContent)
	return err
}
