package api

import (
	"bytes"
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"github.com/sideboard/sideboard/internal/rank"
)

func (rs *Reads) batch(ctx *fasthttp.RequestCtx) error {
	var body struct {
		Reads list `json:"reads"`
	}
	err := decodeRead(ctx.PostBody(), &body, jsontext.AllowInvalidUTF8(true))
	if err = cmp.Or(Only(ctx), err, body.Reads.check("reads", MaxReads)); err != nil {
		return err
	}
	reads, now, rows := make([]*Read, len(body.Reads)), time.Now(), 0
	for i, url := range body.Reads {
		r := rs.pool.Get().(*Read)
		if reads[i], r.err = r, rs.parseEntry(r, url, now); r.err != nil {
			continue
		}
		if rows += r.Query.Limit + 2*r.Query.Around + len(r.Query.Members); rows > MaxBatchRows {
			r.err = rank.TooBig.At("reads", "ask for over %d rows in all: send this one in another batch", MaxBatchRows)
		}
	}
	var fetching sync.WaitGroup
	for _, r := range reads {
		switch {
		case r.err != nil:
		case rs.reader.Recall(r):
			r.err = r.vet()
		default:
			fetching.Go(func() { r.err = rs.fetch(r) })
		}
	}
	fetching.Wait()
	rs.metrics.replyBatch(ctx, len(reads), func(i int) *rank.Problem { return rank.AsProblem(reads[i].err) }, func(b []byte, i int) []byte {
		r := reads[i]
		rs.metrics.read(r)
		b = append(append(r.render(b, rs.pages), `,"served_from":"`...), r.Source.String()...)
		return append(strconv.AppendInt(append(b, `","age_ms":`...), r.age().Milliseconds(), 10), '}')
	})
	for _, r := range reads {
		rs.end(r)
	}
	return rs.router.hold(ctx)
}

func (rs *Reads) parseEntry(r *Read, entry jsontext.Value, now time.Time) error {
	url, _ := scalar(entry)
	path, query, _ := bytes.Cut(url, []byte("?"))
	k, known := kindOf(path)
	if !known {
		return rank.Malformed.At("reads", "must hold URLs that start with /api/rank/range, /api/rank/position or /api/rank/members")
	}
	r.args.ParseBytes(query)
	return rs.parse(r, k, now)
}
