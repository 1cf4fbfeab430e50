package store

import (
	"context"

	"github.com/sideboard/sideboard/internal/rank"
)

// BoardUse is what a board's heads say of its rows.
type BoardUse struct {
	SubBoards, Archived    int64
	MemberRows, LedgerRows int64
	UpdatedAt              rank.Time
}

// BoardUse sums a board's heads. It reads none of its members or ledger.
func (p *Pool) BoardUse(ctx context.Context, board int64) (u BoardUse, err error) {
	err = p.run(ctx, get("board_use", []any{board}, &u.SubBoards, &u.Archived, &u.MemberRows, &u.LedgerRows, &u.UpdatedAt))
	return u, err
}

// Bytes is the database's own figure for the size of its tables and indexes.
func (p *Pool) Bytes(ctx context.Context) (bytes int64, err error) {
	err = p.run(ctx, get("store_bytes", nil, &bytes))
	return bytes, err
}
