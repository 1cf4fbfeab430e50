package backend

import (
	"maps"
	"slices"

	"github.com/sideboard/sideboard/backend/intake"
	"github.com/sideboard/sideboard/internal/api"
	"github.com/sideboard/sideboard/internal/rank"
)

func (b *Backend) handleEvents() {
	b.intake = intake.New(intake.Options{
		Catalog: b.catalog, Writer: b.writer, Queues: b.options.Queues, Declaring: b.declaring,
		Failed: b.options.DBs[rank.DefaultStore], SQLStores: slices.Sorted(maps.Keys(b.options.DBs)),
		Metrics: b.options.Metrics, Replies: b.metrics, Log: b.options.Log,
	})
	b.handle("POST /api/events", api.Service, briefly, b.intake.Post)

	b.handle("GET /admin/events/failed", api.Admin, briefly, b.intake.ListFailed)
	b.handle("DELETE /admin/events/failed", api.Admin, atLength, b.intake.DiscardAll)
	b.handle("POST /admin/events/failed/retry", api.Admin, atLength, b.intake.RetryPage)
	b.handle("GET /admin/events/failed/{id}", api.Admin, briefly, b.intake.ShowFailed)
	b.handle("DELETE /admin/events/failed/{id}", api.Admin, briefly, b.intake.DiscardOne)
	b.handle("POST /admin/events/failed/{id}/retry", api.Admin, briefly, b.intake.RetryOne)
}
