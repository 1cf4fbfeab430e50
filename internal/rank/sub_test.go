package rank_test

import (
	"slices"
	"testing"

	"github.com/sideboard/sideboard/internal/rank"
)

func TestATypeIDEscapesItsValuesAndReadsBack(t *testing.T) {
	b := board(t, rank.Definition{Dimensions: []string{"ruid", "region"}, Period: "month", Timezone: "Asia/Shanghai"})
	dimensions := []rank.Dimension{{Name: "region", Value: "a_%5F"}, {Name: "ruid", Value: "110000260"}}
	sub, err := b.Sub(1713165315e6, append([]rank.Dimension{{Name: "other", Value: "x"}}, dimensions...))
	if want := "1711900800_a%5F%255F_110000260"; err != nil || sub.TypeID != want {
		t.Fatalf("got %q, %v; want %q", sub.TypeID, err, want)
	}
	if parsed, err := b.ParseSub(sub.TypeID); err != nil || parsed != sub || !slices.Equal(parsed.Dimensions(), dimensions) {
		t.Errorf("read back as %+v with %v, %v", parsed, parsed.Dimensions(), err)
	}
	for _, typeID := range []string{"", "1711900800", "1711900801_a_1", "01711900800_a_1", "1711900800_a_1_2", "1711900800_%41_1", "1711900800__1"} {
		if _, err := b.ParseSub(typeID); !rank.Malformed.Is(err) {
			t.Errorf("%q was taken for a type_id: %v", typeID, err)
		}
	}
}

func TestTimesAreExactToTheMicrosecond(t *testing.T) {
	for text, want := range map[string]rank.Time{
		"1713165315":                 1713165315_000000,
		"1713165315.0000019":         1713165315_000001,
		"1.713165315123E9":           1713165315_123000,
		"2024-04-15T15:15:15+08:00":  1713165315_000000,
		"2024-04-15T15:15:15 08:00":  1713165315_000000,
		"2024-04-15T07:15:15.25Z":    1713165315_250000,
		"0":                          0,
		"1713165315000":              0,
		"-1713165315":                0,
		"1713165315.5x":              0,
		"1999-12-31T23:59:59Z":       0,
		"18446744075422717.00000000": 0,
	} {
		got, err := rank.ParseTime("timestamp", []byte(text))
		if want == 0 && !rank.Malformed.Is(err) || want != 0 && (err != nil || got != want) {
			t.Errorf("%s gave %d, %v; want %d", text, got, err, want)
		}
	}
}
