package proxy

import (
	"strconv"
	"testing"

	"github.com/sideboard/sideboard/internal/rank"
)

func TestAMembersWriteIsRememberedThroughAnyNumberOfOthers(t *testing.T) {
	const sub, writes = 42, 50 * generation
	var own ownWrites
	for i := range writes {
		own.note(sub, strconv.Itoa(i), uint64(i+1))
	}
	for i := range writes {
		if got := own.version(sub, &rank.Query{Member: []byte(strconv.Itoa(i))}); got < uint64(i+1) {
			t.Fatalf("member %d may be read at version %d, before their write", i, got)
		}
	}
	bystander, list := own.version(sub, &rank.Query{Member: []byte("other")}), own.version(sub, &rank.Query{Limit: 10})
	if bystander > writes-generation || list != 0 {
		t.Errorf("reads that name no recent writer must wait for versions %d and %d", bystander, list)
	}
}

func TestARestoreUndoesOnlyTheWritesFromBeforeIt(t *testing.T) {
	var own ownWrites
	own.note(1, "before", 900)
	own.note(1, "since", 851)
	own.rewind(1, 900, 850)
	for member, want := range map[string]uint64{"before": 850, "since": 851} {
		if got := own.version(1, &rank.Query{Member: []byte(member)}); got != want {
			t.Errorf("%s must be shown version %d, want %d", member, got, want)
		}
	}
}
