package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// dropCodePages takes the binary's unchanged pages out of the resident set. Start-up
// touches every library in it, and a sidecar goes on using a third of the pages. Those
// come back from the page cache as they are needed.
func dropCodePages() {
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	var from, to, inode uintptr
	var mode, skipped string
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) > 0 && !strings.HasSuffix(fields[0], ":"):
			inode = 0
			_, _ = fmt.Sscanf(line, "%x-%x %s %s %s %d", &from, &to, &mode, &skipped, &skipped, &inode)
		// A page that a loader or a debugger has changed counts as anonymous, and would lose that change.
		case inode != 0 && !strings.Contains(mode, "w") && strings.Join(fields, " ") == "Anonymous: 0 kB":
			dropPages(from, to)
		}
	}
}

// dropPages also keeps them from coming back wholesale. A fault maps up to 2 MiB around it,
// but never past the end of its mapping. So every other stretch gets a flag that changes
// nothing for code, which makes each a mapping of its own.
func dropPages(from, to uintptr) {
	advise := func(at, length, advice uintptr) { _, _, _ = unix.Syscall(unix.SYS_MADVISE, at, length, advice) }
	stretch := uintptr(max(16<<10, os.Getpagesize()))
	for at := from; at < to; at += 2 * stretch {
		advise(at, min(stretch, to-at), unix.MADV_DONTDUMP)
	}
	advise(from, to-from, unix.MADV_DONTNEED)
}
