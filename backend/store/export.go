package store

import (
	"context"

	"github.com/sideboard/sideboard/internal/rank"
)

// Walk reads one version of a sub-board: it calls begin with the head, and then visit with each member
// who has a place, best first. It holds a connection until it returns.
func (p *Pool) Walk(ctx context.Context, sub rank.Sub, begin func(Head) error, visit func(Member) error) error {
	heads, read := headsOf([]rank.Sub{sub})
	return p.snapshot(ctx, []step{read}, func(c conn) error {
		if err := begin(heads[0]); err != nil {
			return err
		}
		page := make([]Member, 0, rank.PageRows)
		for from := rank.Row(""); ; from = page[len(page)-1].Place.Next() {
			page = page[:0]
			err := c.run(ctx, list("members_by_place", []any{heads[0].ID[:], string(from), rank.PageRows}, &page, scanMember))
			if err != nil || len(page) == 0 {
				return err
			}
			for _, m := range page {
				if err := visit(m); err != nil {
					return err
				}
			}
		}
	})
}
