package fallback_test

import (
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sideboard/sideboard/fallback"
	"github.com/sideboard/sideboard/internal/replica/replicatest"
)

var errDown = errors.New("down")

func works() error { return nil }
func fails() error { return errDown }

func TestTheBreakerTripsOnARatioAndOnlyProbesCloseIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fallback.NewBreaker("redis", slog.New(slog.DiscardHandler))
		for range 5 { // never two failures in a row
			_, _ = b.Do(works), b.Do(fails)
		}
		time.Sleep(time.Hour)
		if err := b.Do(works); !errors.Is(err, fallback.ErrOpen) {
			t.Fatalf("a caller's request went through: %v", err)
		}
		if err := errors.Join(b.Probe(works), b.Probe(works), b.Do(works)); err != nil {
			t.Errorf("after two good probes: %v", err)
		}
	})
}

func TestARareFailureDoesNotTripTheBreaker(t *testing.T) {
	b := fallback.NewBreaker("redis", slog.New(slog.DiscardHandler))
	for range 100 {
		for range 20 {
			_ = b.Do(works)
		}
		if err := b.Do(fails); !errors.Is(err, errDown) {
			t.Fatal(err)
		}
	}
}

func TestSnapshotsLeaveByBytesAndNeverByTimeOrFailedLoads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 200 << 10
		snapshots, source := fallback.NewSnapshots(budget), replicatest.NewSource()
		load := func(room string) error {
			_, err := snapshots.Sync(t.Context(), replicatest.Sub(t, room), source, time.Now())
			return err
		}
		held := func(room string) bool { return snapshots.Get(replicatest.Sub(t, room).Ref()) != nil }
		for i := range 20 {
			source.Fill(replicatest.Sub(t, strconv.Itoa(i)), 1000)
			if err := errors.Join(load(strconv.Itoa(i)), load("0")); err != nil {
				t.Fatal(err)
			}
		}
		source.Fail(errDown)
		time.Sleep(1000 * time.Hour)
		for i := range 1000 {
			if load("unknown"+strconv.Itoa(i)) == nil || load("0") == nil {
				t.Fatal("a load from a dead source succeeded")
			}
		}
		if !held("0") || !held("19") || held("1") || snapshots.Bytes() > budget {
			t.Errorf("held: the most read %t, the newest %t, the oldest %t, in %d bytes", held("0"), held("19"), held("1"), snapshots.Bytes())
		}
	})
}
