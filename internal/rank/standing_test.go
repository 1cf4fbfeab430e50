package rank_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sideboard/sideboard/internal/rank"
)

func fold(t *testing.T, b *rank.Board, postings ...rank.Posting) (s rank.Standing) {
	t.Helper()
	for _, p := range postings {
		var err error
		if s, err = b.Post(s, p); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestScoresGiveOneStandingInAnyOrder(t *testing.T) {
	eachOrder(t, func(t *testing.T, d rank.Definition) {
		for _, d.Operator = range []rank.Operator{rank.Sum, rank.Best, rank.Latest} {
			b, random := board(t, d), rand.New(rand.NewPCG(5, 6))
			for range 1000 {
				postings := make([]rank.Posting, 1+random.IntN(5))
				for i := range postings {
					postings[i] = rank.Posting{
						Score: random.Int64N(3) - 1, Subscore: random.Int64N(2), Time: rank.Time(1 + random.IntN(3)),
						Meta: []string{"", "1", "2"}[random.IntN(3)],
					}
				}
				want := fold(t, b, postings...)
				random.Shuffle(len(postings), func(i, j int) { postings[i], postings[j] = postings[j], postings[i] })
				if got := fold(t, b, postings...); got != want {
					t.Fatalf("%s: %+v gives %+v, and %+v in another order", d.Operator, postings, got, want)
				}
			}
		}
	})
}

func TestASumRefusesToOverflow(t *testing.T) {
	b := board(t, rank.Definition{})
	for total, step := range map[int64]int64{math.MaxInt64: 1, math.MinInt64: -1, -1: math.MinInt64} {
		held := fold(t, b, rank.Posting{Score: total, Time: 1})
		if after, err := b.Post(held, rank.Posting{Score: step, Time: 2}); !rank.Overflow.Is(err) || after != held {
			t.Errorf("%d + %d gave %+v, %v", total, step, after, err)
		}
	}
}

func TestACarriedShareIsExactAtAnySize(t *testing.T) {
	b := board(t, rank.Definition{Period: "day", CarryOver: &rank.CarryOver{Top: 1, Percent: 33}})
	for score, want := range map[int64]int64{3: 0, 199: 65, -199: -65, math.MaxInt64: 3043712772162076016} {
		if got := b.Carry(b.Ordering.Row("a", rank.Standing{Score: score})).Score; got != want {
			t.Errorf("33%% of %d is %d, want %d", score, got, want)
		}
	}
}
