// Command sideboard is the leaderboard sidecar, the rank service behind it, and
// the operator's commands.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/sideboard/sideboard/internal/cli"
)

// version is set by the linker.
var version string

type commands struct {
	Dev     devCommand     `cmd:"" group:"Run" help:"Run everything in one process, with demo rooms, to try Sideboard out."`
	Proxy   proxyCommand   `cmd:"" group:"Run" help:"Run the sidecar."`
	Backend backendCommand `cmd:"" group:"Run" help:"Run the rank service."`

	cli.Commands `embed:""`

	Version versionCommand `cmd:"" help:"Show the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	parser := kong.Must(&commands{},
		kong.Name("sideboard"),
		kong.Description("Live-stream leaderboards, served from local memory."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.DefaultEnvars("SIDEBOARD"),
		kong.ShortUsageOnError(),
		kong.BindFor(ctx),
		kong.BindFor[io.Writer](os.Stdout),
	)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return cmp.Or(version, "dev")
}

type versionCommand struct {
	JSON bool `help:"Print JSON, for scripts."`
}

func (c versionCommand) Run(out io.Writer) error {
	format := "sideboard %s (%s, %s/%s)\n"
	if c.JSON {
		format = `{"version": %q, "go": %q, "os": %q, "arch": %q}` + "\n"
	}
	_, err := fmt.Fprintf(out, format, buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
