package backend

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"github.com/sideboard/sideboard/backend/store"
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

type lineJSON struct {
	Kind       string         `json:"kind"`
	Key        string         `json:"idempotency_key,omitzero"`
	Source     string         `json:"source,omitzero"`
	TypeID     string         `json:"type_id"`
	ItemID     string         `json:"item_id"`
	Score      int64          `json:"score"`
	Subscore   int64          `json:"subscore"`
	Timestamp  rank.Time      `json:"timestamp"`
	Meta       jsontext.Value `json:"meta,omitempty"`
	Version    uint64         `json:"version"`
	Revoked    bool           `json:"revoked"`
	RecordedAt rank.Time      `json:"recorded_at"`
}

func showLine(typeID string, l store.Line) lineJSON {
	shown := lineJSON{
		Kind: l.Kind.String(), TypeID: typeID, ItemID: l.Member.ItemID, Score: l.Score, Subscore: l.Subscore,
		Timestamp: l.Time, Version: l.Version, Revoked: l.Revoked, RecordedAt: l.RecordedAt,
	}
	if l.ID.Source != store.OwnSource {
		shown.Source, shown.Key = l.ID.Source, l.ID.Key.Key
	}
	if l.Meta != "" {
		shown.Meta = jsontext.Value(l.Meta)
	}
	return shown
}

// balanceJSON stands for the lines that ledger_retention has archived.
type balanceJSON struct {
	Writes int64 `json:"writes"`
	Score  int64 `json:"score"`
}

// history lists a member's lines in the order they were committed, or in its reverse.
func (b *Backend) history(ctx context.Context, request *fasthttp.RequestCtx) error {
	sub, id, err := b.memberOf(request, "limit", "after", "newest_first")
	limit, badLimit := pageSize(request)
	after, badAfter := api.Number(request, "after", 0, 0, math.MaxInt)
	newestFirst, badOrder := flag(request, "newest_first")
	if err = cmp.Or(err, badLimit, badAfter, badOrder); err != nil {
		return err
	}
	pool := b.catalog.DB(sub.Board).Chores
	heads, err := pool.Heads(ctx, sub)
	if err != nil {
		return err
	}
	if heads[0].Flags&rank.FlagArchived != 0 {
		return rank.Gone(sub)
	}
	member := store.MemberID{Sub: heads[0].ID, ItemID: id}
	rows, badRows := pool.Members(ctx, []store.MemberID{member})
	read := pool.History
	if newestFirst {
		read = pool.HistoryBackwards
	}
	lines, err := read(ctx, member, int64(after), limit+1)
	balances, badBalances := pool.Balances(ctx, member)
	if err = cmp.Or(badRows, badBalances, err); err != nil {
		return err
	}
	reply := struct {
		RankID   string       `json:"rank_id"`
		TypeID   string       `json:"type_id"`
		ItemID   string       `json:"item_id"`
		Score    *int64       `json:"score"`
		Banned   bool         `json:"banned"`
		Archived *balanceJSON `json:"archived,omitzero"`
		Writes   []lineJSON   `json:"writes"`
		Next     *string      `json:"next"`
	}{RankID: sub.Board.ID, TypeID: sub.TypeID, ItemID: id}
	if len(rows) > 0 && rows[0].Present {
		reply.Score, reply.Banned = &rows[0].Score, rows[0].Place == ""
	}
	if balance, held := balances[member]; held {
		reply.Archived = &balanceJSON{balance.Postings, balance.Score}
	}
	lines, reply.Next = pageOf(lines, limit, func(l store.Line) string { return strconv.FormatInt(l.Seq, 10) })
	for _, line := range lines {
		reply.Writes = append(reply.Writes, showLine(sub.TypeID, line))
	}
	return api.Reply(request, fasthttp.StatusOK, reply)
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

func (b *Backend) findWrite(ctx context.Context, request *fasthttp.RequestCtx) error {
	board, err := b.boardWideOf(request, "source")
	key := store.Key{Source: string(request.QueryArgs().Peek("source")), Key: api.Param(request, "key")}
	if err = cmp.Or(err, rank.CheckKey(key.Source, key.Key)); err != nil {
		return err
	}
	pool := b.catalog.DB(board).Chores
	lines, err := pool.Lines(ctx, key)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if line.ID.Board != board.UID {
			continue
		}
		heads, err := pool.HeadsByID(ctx, []store.SubID{line.Member.Sub})
		if err != nil {
			return err
		}
		if len(heads) > 0 {
			return api.Reply(request, fasthttp.StatusOK, showLine(heads[0].Ref.TypeID, line))
		}
	}
	return rank.NotFound.New("board %s has no write with the key %q from the source %q: pass source= if the write named one", board.ID, key.Key, key.Source)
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

type banJSON struct {
	ItemID string `json:"item_id"`
}

func (b *Backend) ban(ctx context.Context, request *fasthttp.RequestCtx) error {
	board, err := b.boardWideOf(request, "item_id")
	id, badID := itemOf(request)
	if err = cmp.Or(err, badID); err != nil {
		return err
	}
	if body := request.PostBody(); len(body) > 0 {
		if err := api.Decode(body, &struct{}{}); err != nil {
			return err
		}
	}
	if err := b.writer.Ban(ctx, board.ID, id, request.IsPut()); err != nil {
		return err
	}
	if request.IsPut() {
		return api.Reply(request, fasthttp.StatusOK, banJSON{id})
	}
	request.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}

func (b *Backend) listBans(ctx context.Context, request *fasthttp.RequestCtx) error {
	board, err := b.boardWideOf(request, "limit", "after")
	limit, badLimit := pageSize(request)
	if err = cmp.Or(err, badLimit); err != nil {
		return err
	}
	ids, err := b.catalog.DB(board).Chores.Banned(ctx, board.UID, string(request.QueryArgs().Peek("after")), limit+1)
	if err != nil {
		return err
	}
	var list struct {
		Bans []banJSON `json:"bans"`
		Next *string   `json:"next"`
	}
	ids, list.Next = pageOf(ids, limit, func(id string) string { return id })
	for _, id := range ids {
		list.Bans = append(list.Bans, banJSON{id})
	}
	return api.Reply(request, fasthttp.StatusOK, list)
}
