package hotkey

import (
	"bytes"
	"slices"
	"time"

	"github.com/sideboard/sideboard/internal/rank"
)

// Pins is the pins in force at one moment, indexed so that matching a sub-board
// costs the same however many there are. It never changes.
type Pins struct {
	// Named is the sub-boards of the current periods that some pin names fully,
	// and that can therefore be loaded before anyone reads them.
	Named []rank.Sub
	// NamedBy has every pin's part of Named, by the pin's digest.
	NamedBy map[uint32][]rank.Sub
	byBoard map[int64][]pinShape
	// stale is when a pin expires or a period ends.
	stale time.Time
}

// pinShape is the pins that give values to the same dimensions of a board.
type pinShape struct {
	// given has a bit for each of those dimensions, by its place in the type_id.
	given  uint8
	values map[string]bool
}

// NewPins indexes a catalog's pins.
func NewPins(boards *rank.Catalog, now time.Time) *Pins {
	p := &Pins{NamedBy: map[uint32][]rank.Sub{}, byBoard: map[int64][]pinShape{}, stale: now.Add(time.Hour)}
	for _, pin := range boards.Pins {
		if pin.Expired(now) {
			continue
		}
		if pin.ExpiresAt != 0 {
			p.staleBy(time.UnixMicro(int64(pin.ExpiresAt)))
		}
		first := len(p.Named)
		for _, b := range boards.Boards {
			if pin.Covers(b) {
				p.add(pin, b, now)
			}
		}
		p.NamedBy[pin.Digest()] = slices.Clone(p.Named[first:])
	}
	return p
}

func (p *Pins) add(pin rank.Pin, b *rank.Board, now time.Time) {
	var given uint8
	dimensions := make([]rank.Dimension, len(b.DimensionNames))
	for i, name := range b.DimensionNames {
		dimensions[i] = rank.Dimension{Name: name, Value: "*"}
		if value, named := pin.Dimensions[name]; named {
			dimensions[i].Value, given = value, given|1<<i
		}
	}
	sub, err := b.Sub(rank.TimeOf(now), dimensions)
	if err != nil {
		return // the values are too long for any sub-board to have
	}
	if len(pin.Dimensions) == len(dimensions) {
		p.Named = append(p.Named, sub)
	}
	if sub.Period.End != 0 {
		p.staleBy(time.Unix(sub.Period.End, 0))
	}
	i := slices.IndexFunc(p.byBoard[b.UID], func(s pinShape) bool { return s.given == given })
	if i < 0 {
		i, p.byBoard[b.UID] = len(p.byBoard[b.UID]), append(p.byBoard[b.UID], pinShape{given, map[string]bool{}})
	}
	p.byBoard[b.UID][i].values[string(appendGiven(nil, []byte(sub.TypeID), given))] = true
}

func (p *Pins) staleBy(t time.Time) {
	if t.Before(p.stale) {
		p.stale = t
	}
}

// Stale reports whether time has made the index out of date.
func (p *Pins) Stale(now time.Time) bool { return !now.Before(p.stale) }

// Match reports whether a sub-board is pinned. One whose period has ended is not.
func (p *Pins) Match(a *rank.Address, now time.Time) bool {
	if a.Period.End != 0 && a.Period.End <= now.Unix() {
		return false
	}
	for _, shape := range p.byBoard[a.Board.UID] {
		if shape.values[string(appendGiven(make([]byte, 0, rank.MaxTypeIDBytes), a.TypeID, shape.given))] {
			return true
		}
	}
	return false
}

func appendGiven(dst, typeID []byte, given uint8) []byte {
	_, rest, _ := bytes.Cut(typeID, []byte("_"))
	for ; given != 0; given >>= 1 {
		var value []byte
		if value, rest, _ = bytes.Cut(rest, []byte("_")); given&1 != 0 {
			dst = append(append(dst, value...), '_')
		}
	}
	return dst
}
