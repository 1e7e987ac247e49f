// Command hookdrill-desktop is Hookdrill's window.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"
	"fyne.io/fyne/v2/lang"
	"github.com/gofrs/flock"

	"github.com/hookdrill/hookdrill/app"
	"github.com/hookdrill/hookdrill/app/words"
	"github.com/hookdrill/hookdrill/assets"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/demo"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// gcPercent is below Go's 100 because fonts and an open body make up most of
// the heap, cost the collector little, and should not count twice.
const gcPercent = 40

// metadata repeats FyneApp.toml, which an installed program does not have beside it.
func metadata() fyne.AppMetadata {
	return fyne.AppMetadata{ID: "io.github.hookdrill", Name: "Hookdrill", Version: engine.Version, Build: 1, Migrations: map[string]bool{"fyneDo": true}}
}

func main() {
	if status, ok := demo.Child(os.Args[1:]); ok {
		os.Exit(status)
	}
	os.Exit(run(os.Args[1:], os.Stderr, func(fyne.Window) func(func()) { return fyne.Do }))
}

// A poster returns the function that runs work on a window's UI thread.
type poster func(fyne.Window) func(func())

// run returns the exit status.
func run(args []string, stderr io.Writer, post poster) int {
	flags := flag.NewFlagSet("hookdrill-desktop", flag.ContinueOnError)
	flags.SetOutput(stderr)
	data := flags.String("data", "", "the data `folder` (default: "+datadir.Variable+", or the user's own)")
	addr := flags.String("addr", "", "the local `address` to listen on (default: the saved one, or "+engine.DefaultAddr+")")
	file := flags.String("f", "", "a hookdrill.toml `file` to open; naming it allows its commands")
	metrics := flags.String("metrics", "", "serve Prometheus metrics at this loopback `address`")
	version := flags.Bool("version", false, "print the version")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *version:
		fmt.Println("hookdrill-desktop", engine.Version)
		return 0
	}
	var files []string
	for _, name := range flags.Args() {
		path, err := filepath.Abs(name)
		if err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			fmt.Fprintf(stderr, "hookdrill-desktop takes files to import (%v); for commands, use hookdrill\n", err)
			return 2
		}
		files = append(files, path)
	}
	if err := show(*data, files, engine.ListenRequest{Addr: *addr, File: *file, Metrics: *metrics, Lenient: true}, post); err != nil {
		fmt.Fprintln(stderr, "hookdrill-desktop:", err)
		return 2
	}
	return 0
}

func show(data string, files []string, listen engine.ListenRequest, post poster) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	text, err := words.For(lang.SystemLocale().String())
	if err != nil {
		return err
	}
	a, window, err := openWindow()
	if err != nil {
		return fmt.Errorf("%s (%w)", text.T("No window can be opened here. It needs a display with OpenGL 2.1. Run `hookdrill listen` instead: the command line does everything that the window does."), err)
	}
	stop, err := start(a, window, data, listen, app.Options{Words: text, Files: files, Post: post(window)})
	if errors.Is(err, errRaised) {
		return nil
	} else if err != nil {
		app.ShowFailure(a, window, text, err) // a program started from an icon has no terminal
		window.ShowAndRun()
		return err
	}
	window.SetMaster()
	window.ShowAndRun()
	return stop()
}

// openWindow turns the toolkit's panic at a missing display into an error.
func openWindow() (a fyne.App, window fyne.Window, err error) {
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" && cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY")) == "" {
		return nil, nil, errors.New("DISPLAY is not set")
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	icon, err := assets.Icon()
	if err != nil {
		return nil, nil, err
	}
	meta := metadata()
	meta.Icon = fyne.NewStaticResource("icon.png", icon)
	fyneapp.SetMetadata(meta)
	a = fyneapp.NewWithID(meta.ID)
	// Fyne 2.7.1 queues this hook while it drains its queue for good, and if the
	// drain wins, Run never returns. It saves only preferences, which are not used.
	if lifecycle, ok := a.Lifecycle().(interface{ SetOnStoppedHookExecuted(func()) }); ok {
		lifecycle.SetOnStoppedHookExecuted(nil)
	}
	return a, a.NewWindow(meta.Name), checkOpenGL()
}

var errRaised = errors.New("another window already shows this data folder")

// start listens on the data folder, or joins the process that does, and fills
// the window. stop ends the tunnel and the user's processes.
func start(a fyne.App, window fyne.Window, data string, listen engine.ListenRequest, o app.Options) (stop func() error, err error) {
	dir, err := datadir.Locate(data)
	if err == nil && listen.File != "" {
		listen.File, err = filepath.Abs(listen.File)
	}
	if err != nil {
		return nil, err
	}
	session, only := control.Open(dir), flock.New(dir.Join("window.lock"))
	release := func() error { return errors.Join(session.Close(), only.Close()) }
	o.Session, o.Listen = session, func(ctx context.Context) error {
		e, err := session.Own(ctx, nil)
		if _, joined := errors.AsType[*control.OwnedError](err); joined {
			return nil
		} else if err != nil {
			return err
		}
		return e.Listen(listen)
	}
	ctx := context.Background()
	if err := o.Listen(ctx); err != nil {
		return nil, errors.Join(err, release())
	}
	if first, err := only.TryLock(); !first {
		if err == nil {
			err = handOver(ctx, session, o.Files)
		}
		return nil, errors.Join(cmp.Or(err, errRaised), release())
	}
	unmount, err := app.Mount(a, window, o)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	return func() error { return errors.Join(unmount(), release()) }, nil
}

// handOver imports files for the window that is already open, and raises it.
func handOver(ctx context.Context, session *control.Session, files []string) error {
	for _, path := range files {
		if _, err := session.Import(ctx, engine.ImportRequest{Path: path}); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return session.Raise(ctx)
}
