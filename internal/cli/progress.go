package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// unknownTotal makes a progress bar a spinner with a count.
const unknownTotal = -1

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress draws a bar on standard error, if that is a terminal. Done clears it.
type progress struct{ bar *progressbar.ProgressBar }

func newProgress(doing string, total int64) progress {
	if !isTerminal(os.Stderr) || total == 0 {
		return progress{}
	}
	return progress{progressbar.NewOptions64(total,
		progressbar.OptionSetDescription(doing),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetWidth(20),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionShowCount(),
		progressbar.OptionShowIts(),
		progressbar.OptionSetItsString("rows"),
	)}
}

// add counts rows. A terminal that cannot be drawn on is no reason to stop.
func (p progress) add(rows int) {
	if p.bar != nil {
		_ = p.bar.Add(rows)
	}
}

func (p progress) done() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
