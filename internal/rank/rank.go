// Package rank is the domain: boards, the order of their members, the operators
// that turn writes into totals, and the change log that carries totals to every
// copy. It knows nothing of HTTP, Redis or SQL.
//
// Its invariant is that a member's place is one byte string, a [Row], so every
// store that sorts bytes gives the same ranks.
package rank

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on what callers send, in bytes or in items.
const (
	MaxNameBytes   = 64
	MaxIDBytes     = 128
	MaxKeyBytes    = 255
	MaxTypeIDBytes = 255
	MaxMetaBytes   = 512
	MaxDimensions  = 8
)

// DefaultStore names the Redis and the SQL store of a board that chooses none.
const DefaultStore = "default"

// CheckName vets a name that an operator chooses: a board's, a pin's, a
// dimension's or a store's.
func CheckName(field, name string) error {
	// A URL's path cannot carry "." or "..".
	valid := name != "" && name != "." && name != ".." && len(name) <= MaxNameBytes
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == '.' || c == '-'
	}
	if !valid {
		return Malformed.At(field, "must be 1-%d of A-Z a-z 0-9 _ . -, and not . or ..", MaxNameBytes)
	}
	return nil
}

// CheckID vets a member's id or a dimension's value.
func CheckID(field, id string) error {
	return checkText(field, id, 1, MaxIDBytes)
}

// CheckIDBytes is [CheckID] without a copy of a valid id.
func CheckIDBytes(field string, id []byte) error {
	if len(id) > 0 && len(id) <= MaxIDBytes && utf8.Valid(id) && !slices.Contains(id, 0) {
		return nil
	}
	return CheckID(field, string(id))
}

// checkText refuses NUL because a row uses it to end the id.
func checkText(field, text string, least, most int) error {
	switch {
	case text == "" && least > 0:
		return Malformed.At(field, "is required: send %d-%d bytes of UTF-8", least, most)
	case len(text) > most:
		return Malformed.At(field, "is %d bytes long: send at most %d", len(text), most)
	case !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0:
		return Malformed.At(field, "must be UTF-8 without a NUL character")
	}
	return nil
}
