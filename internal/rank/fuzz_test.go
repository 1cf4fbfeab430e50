package rank_test

import (
	"cmp"
	"reflect"
	"testing"

	"github.com/sideboard/sideboard/internal/rank"
)

// FuzzOrderKey holds that rows sort as their fields do, and read back.
func FuzzOrderKey(f *testing.F) {
	f.Add(int64(9007199254740993), int64(0), uint32(1), "a", int64(9007199254740992), int64(-1), uint32(2), "ab")
	order := rank.Order{TieBreak: rank.BySubscore}
	f.Fuzz(func(t *testing.T, score, subscore int64, at uint32, id string, score2, subscore2 int64, at2 uint32, id2 string) {
		if cmp.Or(rank.CheckID("", id), rank.CheckID("", id2)) != nil {
			return
		}
		a := order.Row(id, rank.Standing{Score: score, Subscore: subscore, Time: rank.Time(at), Meta: "1"})
		b := order.Row(id2, rank.Standing{Score: score2, Subscore: subscore2, Time: rank.Time(at2), Meta: "1"})
		want := cmp.Or(cmp.Compare(score2, score), cmp.Compare(subscore2, subscore), cmp.Compare(at, at2), cmp.Compare(id, id2))
		if cmp.Compare(a, b) != want || a.ID() != id || order.Score(a) != score || order.Subscore(a) != subscore || order.Time(a) != rank.Time(at) {
			t.Errorf("%q against %q should be %d", a, b, want)
		}
	})
}

// FuzzLogEntry holds that whatever decodes is safe to use, and survives another round.
func FuzzLogEntry(f *testing.F) {
	var order rank.Order
	seed := rank.Entry{Head: rank.Head{Cursor: rank.Cursor{Version: 2, Stamp: 1 << 63}, Total: 1, Flags: rank.FlagFinal}, Prev: 7, Changes: []rank.Change{
		{Old: order.Row("a", rank.Standing{Score: -1}), New: order.Row("a", rank.Standing{Score: 1 << 60, Meta: "{}"})},
		{Old: order.Row("b", rank.Standing{})},
	}}
	f.Add(string(seed.Encode()))
	f.Fuzz(func(t *testing.T, data string) {
		entry, err := rank.DecodeEntry(data)
		if err != nil {
			if data == string(seed.Encode()) {
				t.Fatal(err)
			}
			return
		}
		for _, c := range entry.Changes {
			if row := cmp.Or(c.New, c.Old); row.Next() <= row.ScoreBound() || c.ID() != row.ID() {
				t.Errorf("%q has no sound bounds", row)
			}
		}
		if again, err := rank.DecodeEntry(string(entry.Encode())); err != nil || !reflect.DeepEqual(again, entry) {
			t.Errorf("%+v came back as %+v, %v", entry, again, err)
		}
	})
}
