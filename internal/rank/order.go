package rank

import (
	"math/bits"
	"strings"
)

// Row is a member's place on a sub-board, and what a reply shows of them. Rows
// sort bytewise, best first:
//
//	score | subscore | time | id [NUL meta]
//
// The first three make the prefix, written in 7-bit digits. The rest is UTF-8.
// So no row holds the byte 0xFE or 0xFF, and lists of rows can use those as
// separators. A row without its meta is the member's key.
type Row string

// End sorts after every row.
const End Row = "\x7f"

const (
	digitBits  = 7
	digitMask  = 1<<digitBits - 1
	timeDigits = 8
	maxTime    = 1<<(timeDigits*digitBits) - 1
	// A number opens with a byte that gives its sign and its count of digits:
	// zeroMark+n before n digits of a number from zero up, zeroMark-1-n below zero.
	zeroMark  = 0x40
	maxDigits = 9
)

// Order is how a board turns scores into rows and back.
type Order struct {
	Ascending bool
	TieBreak  TieBreak
}

// Row places a member.
func (o Order) Row(id string, s Standing) Row {
	score, subscore, when := s.Score, int64(0), int64(s.Time)
	if !o.Ascending {
		score = ^score
	}
	switch o.TieBreak {
	case BySubscore:
		subscore = ^s.Subscore
	case LatestFirst:
		when = maxTime - when
	case EarliestFirst:
	}
	row := make([]byte, 0, 64)
	row = appendDigits(appendNumber(appendNumber(row, score), subscore), when, timeDigits)
	row = append(row, id...)
	if s.Meta != "" {
		row = append(append(row, 0), s.Meta...)
	}
	return Row(row)
}

// Score reads a row's score.
func (o Order) Score(r Row) int64 {
	if o.Ascending {
		return readNumber(r)
	}
	return ^readNumber(r)
}

// Subscore reads a row's subscore, which only a board that ranks by it keeps there.
func (o Order) Subscore(r Row) int64 {
	if o.TieBreak != BySubscore {
		return 0
	}
	return ^readNumber(r[numberLen(r[0]):])
}

// Time reads when a row's score was reached.
func (o Order) Time(r Row) Time {
	end := r.prefixLen()
	when := readDigits(0, r[end-timeDigits:end])
	if o.TieBreak == LatestFirst {
		when = maxTime - when
	}
	return Time(when)
}

// Split returns the row's prefix, the member's id and their meta.
func (r Row) Split() (prefix, id, meta string) {
	end := r.prefixLen()
	id, meta, _ = strings.Cut(string(r[end:]), "\x00")
	return string(r[:end]), id, meta
}

// ID returns the member's id.
func (r Row) ID() string {
	_, id, _ := r.Split()
	return id
}

// Key returns the row without its meta.
func (r Row) Key() Row {
	prefix, id, _ := r.Split()
	return r[:len(prefix)+len(id)]
}

// Next is the least bound that sorts after this member, whatever their meta.
func (r Row) Next() Row { return r.Key() + "\x01" }

// ScoreBound sorts after every better score and before every row with this one.
func (r Row) ScoreBound() Row { return r[:numberLen(r[0])] }

// Valid reports whether r is laid out as a row, so that its methods are safe to call.
func (r Row) Valid() bool {
	at := 0
	for range 2 {
		if at >= len(r) || numberLen(r[at]) > 1+maxDigits {
			return false
		}
		at += numberLen(r[at])
	}
	return at+timeDigits < len(r)
}

func (r Row) prefixLen() int {
	score := numberLen(r[0])
	return score + numberLen(r[score]) + timeDigits
}

func numberLen(mark byte) int {
	if mark < zeroMark {
		return zeroMark - int(mark)
	}
	return int(mark) - zeroMark + 1
}

func appendNumber(dst []byte, n int64) []byte {
	magnitude := uint64(n ^ n>>63)
	digits := (bits.Len64(magnitude) + digitBits - 1) / digitBits
	mark := zeroMark + digits
	if n < 0 {
		mark = zeroMark - 1 - digits
	}
	return appendDigits(append(dst, byte(mark)), n, digits)
}

func appendDigits(dst []byte, n int64, digits int) []byte {
	for i := digits - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(i*digitBits))&digitMask)
	}
	return dst
}

func readNumber(r Row) int64 {
	sign := int64(0)
	if r[0] < zeroMark {
		sign = -1
	}
	return readDigits(sign, r[1:numberLen(r[0])])
}

func readDigits(n int64, digits Row) int64 {
	for i := range len(digits) {
		n = n<<digitBits | int64(digits[i])
	}
	return n
}
