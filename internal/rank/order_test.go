package rank_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sideboard/sideboard/internal/rank"
)

func board(t testing.TB, d rank.Definition) *rank.Board {
	t.Helper()
	b, err := rank.NewBoard(rank.Record{ID: "b", UID: 1, Definition: d})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// eachOrder runs a test for every order and tie-break.
func eachOrder(t *testing.T, test func(*testing.T, rank.Definition)) {
	for _, order := range []rank.Direction{rank.Descending, rank.Ascending} {
		for _, tie := range []rank.TieBreak{rank.EarliestFirst, rank.LatestFirst, rank.BySubscore} {
			t.Run(string(order)+"/"+string(tie), func(t *testing.T) { test(t, rank.Definition{Order: order, TieBreak: tie}) })
		}
	}
}

// edgy favours the numbers where the count of digits, or the sign, changes.
func edgy(random *rand.Rand) int64 {
	edges := []int64{0, 1, 127, 128, 1 << 14, 1 << 53, 1 << 56, math.MaxInt64, random.Int64()}
	n := edges[random.IntN(len(edges))] - random.Int64N(2)
	if random.IntN(2) == 0 {
		return ^n
	}
	return n
}

func TestRowsSortByScoreThenTieBreakThenID(t *testing.T) {
	eachOrder(t, func(t *testing.T, d rank.Definition) {
		order, random := board(t, d).Ordering, rand.New(rand.NewPCG(1, 2))
		ids, metas := []string{"a", "a\x01", "ab", "B", "10", "9", "中"}, []string{"", "{}", `"中"`}
		draw := func() (string, rank.Standing) {
			return ids[random.IntN(len(ids))], rank.Standing{
				Score: edgy(random), Subscore: edgy(random), Time: rank.Time(1713165315e6 + random.Int64N(2)), Meta: metas[random.IntN(len(metas))],
			}
		}
		for range 20_000 {
			idA, a := draw()
			idB, b := draw()
			score, subscore, age := cmp.Compare(b.Score, a.Score), 0, cmp.Compare(a.Time, b.Time)
			if d.Order == rank.Ascending {
				score = -score
			}
			switch d.TieBreak {
			case rank.BySubscore:
				subscore = cmp.Compare(b.Subscore, a.Subscore)
			case rank.LatestFirst:
				age = -age
			}
			row, other := order.Row(idA, a), order.Row(idB, b)
			want := cmp.Or(score, subscore, age, strings.Compare(idA, idB))
			if want != 0 && cmp.Compare(row, other) != want || (other < row.Next()) != (want >= 0) || (other < row.ScoreBound()) != (score > 0) {
				t.Fatalf("%q %+v against %q %+v: the rows and bounds do not sort as %d", idA, a, idB, b, want)
			}
			_, id, meta := row.Split()
			if id != idA || meta != a.Meta || order.Score(row) != a.Score || order.Time(row) != a.Time || !row.Valid() || row >= rank.End {
				t.Fatalf("%q %+v does not read back from %q", idA, a, row)
			}
			if strings.Contains(string(row), "\xff") || strings.Contains(string(row), "\xfe") {
				t.Fatalf("%q holds a separator", row)
			}
		}
	})
}

func TestToOvertakeIsTheLeastChangeThatPasses(t *testing.T) {
	eachOrder(t, func(t *testing.T, d rank.Definition) {
		b, random := board(t, d), rand.New(rand.NewPCG(3, 4))
		row := func(id string, score int64, at rank.Time) rank.Row {
			return b.Ordering.Row(id, rank.Standing{Score: score, Time: at})
		}
		for range 2000 {
			x, y := row("x", random.Int64N(9)-4, 10), row("y", random.Int64N(9)-4, 10)
			above, mine := min(x, y), max(x, y)
			gap, known := b.ToOvertake(mine, above)
			moved := func(by int64) rank.Row { return row(mine.ID(), b.Ordering.Score(mine)+by, 20) }
			less := gap - int64(cmp.Compare(gap, 0))
			if !known || gap == 0 || moved(gap) > above || less != 0 && moved(less) < above {
				t.Fatalf("from %d to pass %d: got %d", b.Ordering.Score(mine), b.Ordering.Score(above), gap)
			}
		}
		x, y := row("x", math.MaxInt64, 10), row("y", math.MinInt64, 10)
		if gap, known := b.ToOvertake(max(x, y), min(x, y)); known {
			t.Errorf("a gap beyond int64 is given as %d", gap)
		}
	})
}
