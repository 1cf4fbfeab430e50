package proxy

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/sideboard/sideboard/internal/rank"
)

const (
	ownWriteShards = 16
	// generation is how many entries a shard's newer map takes before it becomes the older.
	generation = 1500
)

// ownWrites remembers the version of each member's last write through this
// sidecar, in bounded memory. An entry that makes way is folded into one version
// for its whole sub-board, which by then every copy has usually passed.
type ownWrites [ownWriteShards]struct {
	mu sync.RWMutex
	// Each is the newer generation, then the older.
	members [2]map[ownWriter]uint64
	subs    [2]map[uint64]uint64
}

// ownWriter is the hashes of a sub-board and a member.
type ownWriter struct{ sub, member uint64 }

func (o *ownWrites) note(sub uint64, member string, version uint64) {
	s := &o[sub%ownWriteShards]
	s.mu.Lock()
	defer s.mu.Unlock()
	for writer, version := range raise(&s.members, ownWriter{sub, xxhash.Sum64String(member)}, version) {
		raise(&s.subs, writer.sub, version)
	}
}

// raise records a version, and returns the generation that made way for it, if one did.
func raise[K comparable](generations *[2]map[K]uint64, key K, version uint64) (dropped map[K]uint64) {
	if generations[0] == nil || len(generations[0]) >= generation {
		dropped, *generations = generations[1], [2]map[K]uint64{make(map[K]uint64, len(generations[0])), generations[0]}
	}
	generations[0][key] = max(generations[0][key], version)
	return dropped
}

// version is the oldest that shows all the writes of the members whom a query names.
func (o *ownWrites) version(sub uint64, q *rank.Query) uint64 {
	if len(q.Member) == 0 && len(q.Members) == 0 {
		return 0
	}
	s := &o[sub%ownWriteShards]
	s.mu.RLock()
	defer s.mu.RUnlock()
	of := func(member []byte) uint64 {
		writer := ownWriter{sub, xxhash.Sum64(member)}
		return max(s.members[0][writer], s.members[1][writer])
	}
	version := max(s.subs[0][sub], s.subs[1][sub], of(q.Member))
	for _, member := range q.Members {
		version = max(version, of(member))
	}
	return version
}

// rewind lowers the versions from lost on, which a restore has undone, to the
// one that SQL is at. Lower ones may be of writes since the restore, and stay.
func (o *ownWrites) rewind(sub, lost, current uint64) {
	s := &o[sub%ownWriteShards]
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range 2 {
		for writer, version := range s.members[i] {
			if writer.sub == sub && version >= lost {
				s.members[i][writer] = current
			}
		}
		if s.subs[i][sub] >= lost {
			s.subs[i][sub] = current
		}
	}
}
