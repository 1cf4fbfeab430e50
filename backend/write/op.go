package write

import (
	"errors"
	"time"

	"github.com/sideboard/sideboard/backend/store"
	"github.com/sideboard/sideboard/internal/rank"
)

type action int

const (
	score  action = iota // count a write, once
	amend                // correct or remove a member
	refund               // take back the line under a key
	review               // hide or show a member, as the bans now stand
	settle               // freeze the sub-board
	carry                // bring in the last period's share, once
)

// op is one thing to do to one sub-board.
type op struct {
	action action
	sub    rank.Sub
	member string
	key    store.Key

	write   *rank.Write  // for score
	posting rank.Posting // for amend
	carried []rank.Row   // for carry: the last period's top

	// original is where an earlier write under the same key landed, if not in sub.
	original *rank.Sub
	// opened is whether the carry-over has been seen to, so that none is owed.
	opened bool
	// folded is what a refund has worked out ahead of its commit, if anything.
	folded *fold

	// The rest belongs to one attempt at committing.
	id store.SubID
	// refusal is why a write fails, unless it repeats one that did not.
	refusal error
	// owed is whether the operation stood aside until the carry-over is made.
	owed bool
	// long is whether a refund stood aside because it has too many lines to fold under the lock.
	long    bool
	subject *member
	outcome rank.Outcome
	// published is set once the operation has committed, and closes when its outcome is complete.
	published <-chan struct{}
}

// prepare starts an attempt under a catalog, and reports whether the operation can take part.
func (o *op) prepare(boards *rank.Catalog, now time.Time) bool {
	o.refusal, o.owed, o.long, o.subject, o.outcome = nil, false, false, nil, rank.Outcome{}
	was := o.sub.Board
	b := boards.Board(was.ID)
	switch {
	case b == nil || o.action != score && b.UID != was.UID:
		o.fail(rank.NoSuchBoard(was.ID))
	case b.SQLStore != was.SQLStore:
		o.fail(rank.Unavailable.New("board %s has just been made again; try again", b.ID))
	case o.action == score:
		if sub, err := b.Sub(o.write.Time, o.write.Dimensions); err != nil {
			o.fail(err)
		} else if o.sub, o.refusal = sub, b.Admit(o.write.Time, now); b.UID != was.UID {
			o.original = nil
		}
	default:
		o.sub.Board = b
	}
	if o.outcome.Problem != nil {
		return false
	}
	o.id = store.IDOf(o.sub.Ref())
	if at, ever := b.SettlesAt(o.sub.Period); ever && !now.Before(at) && o.refusal == nil && o.action != settle && o.action != carry {
		o.refusal = settled(o.sub)
	}
	return true
}

// addNeeds names the rows that the operation reads.
func (o *op) addNeeds(needs *store.Needs, subs map[store.SubID]rank.Sub) {
	add := func(sub rank.Sub, id store.SubID, member string) {
		if _, named := subs[id]; !named {
			subs[id], needs.Subs = sub, append(needs.Subs, id)
		}
		if member == "" {
			return
		}
		needs.Members = append(needs.Members, store.MemberID{Sub: id, ItemID: member})
		if sub.Board.Banning {
			needs.Bans = append(needs.Bans, store.BanID{Board: sub.Board.UID, ItemID: member})
		}
	}
	add(o.sub, o.id, o.member)
	if o.original != nil {
		add(*o.original, store.IDOf(o.original.Ref()), o.member)
	}
	for _, row := range o.carried {
		add(o.sub, o.id, row.ID())
	}
	if o.key.Key != "" {
		needs.Keys = append(needs.Keys, o.key)
	}
	if o.action == score && o.sub.Board.Archiving {
		needs.Spent = append(needs.Spent, o.line().SpentID())
	}
}

func (o *op) line() store.LineID { return store.LineID{Key: o.key, Board: o.sub.Board.UID} }

// repeats returns the sub-board of the line that the write repeats, and fails
// if the key was used for something else.
func (o *op) repeats(line *store.Line) (rank.Sub, error) {
	sub := o.sub.In(o.sub.Board.Calendar.At(line.PeriodStart))
	if line.Member != (store.MemberID{Sub: store.IDOf(sub.Ref()), ItemID: o.member}) || line.Score != o.write.Score {
		return sub, rank.KeyReused.At("idempotency_key", "%q was used on this board for another item_id, score or dimensions: give each write its own", o.key.Key)
	}
	return sub, nil
}

func (o *op) fail(err error) {
	if errors.Is(err, store.ErrUncertain) {
		err = rank.Uncertain(o.key.Key, err)
	}
	o.owed, o.long, o.subject, o.outcome = false, false, nil, rank.Outcome{Problem: rank.AsProblem(err)}
}

func (o *op) err() error {
	if o.outcome.Problem == nil {
		return nil
	}
	return o.outcome.Problem
}

func failAll(ops []*op, err error) {
	for _, o := range ops {
		o.fail(err)
	}
}

func firstError(ops []*op) error {
	for _, o := range ops {
		if err := o.err(); err != nil {
			return err
		}
	}
	return nil
}

func settled(sub rank.Sub) error {
	return rank.Settled.New("sub-board %q of board %s is settled, and nothing can change it", sub.TypeID, sub.Board.ID)
}
