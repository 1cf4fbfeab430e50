package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// PrintJSON writes value as indented JSON and a newline.
func PrintJSON(out io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.WithIndent("  ")), value, json.Deterministic(true))
}

// printable quotes text that holds a control character, so that an id cannot move a terminal's cursor or
// pass for another row.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }) {
		return strconv.Quote(text)
	}
	return text
}

// page gathers a command's text for people, so that there is one write to check.
type page struct{ strings.Builder }

// line adds a line of text.
func (p *page) line(format string, args ...any) {
	p.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// table adds aligned rows under their headings, set off from what came before. Without rows it adds nothing.
func (p *page) table(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if p.Len() > 0 {
		p.line("")
	}
	aligned := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{headings}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t")) // A strings.Builder cannot fail.
	}
	_ = aligned.Flush()
}
