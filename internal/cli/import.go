package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/engine"
)

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE...",
		Short: "Add the captures in a file, delivering none",
		Long: `Add the captures in a file: .hookdrill, HAR, JSON from the ngrok agent or webhook.site,
raw HTTP, or curl commands. The format is told by content, and - is standard input.

Each file is added whole or not at all. Captures that are here already are passed over.
Nothing is delivered, and nothing in a file is run.`,
		Example: `  hookdrill import incident.hookdrill
  curl -s localhost:4040/api/requests/http | hookdrill import -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			for _, name := range names {
				result, err := a.importFile(cmd.Context(), name)
				switch {
				case err != nil:
					return fmt.Errorf("%s: %w", name, err)
				case a.json:
					a.printJSON(result)
				default:
					a.say("%s: %s", name, result.Summary())
				}
			}
			return nil
		},
	}
}

func (a *app) importFile(ctx context.Context, name string) (engine.Imported, error) {
	source := a.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return engine.Imported{}, errors.Unwrap(err)
		}
		defer file.Close()
		if path, ok := ordinaryFile(file); ok {
			return a.session.Import(ctx, engine.ImportRequest{Path: path})
		}
		source = file
	}
	// The owner may be another process, which cannot read this one's pipe.
	spool, err := os.CreateTemp("", "hookdrill-import-")
	if err != nil {
		return engine.Imported{}, err
	}
	defer os.Remove(spool.Name())
	copied := make(chan error, 1)
	go func() {
		_, err := io.Copy(spool, source)
		copied <- err
	}()
	select {
	case <-ctx.Done():
		err = ctx.Err()
	case err = <-copied:
	}
	if err = errors.Join(err, spool.Close()); err != nil {
		return engine.Imported{}, err
	}
	return a.session.Import(ctx, engine.ImportRequest{Path: spool.Name()})
}

// ordinaryFile returns a path by which any process can open a file or folder.
// A pipe has none, and /dev/stdin means something else to each.
func ordinaryFile(file *os.File) (string, bool) {
	info, errInfo := file.Stat()
	path, errPath := filepath.EvalSymlinks(absolute(file.Name()))
	return path, errInfo == nil && errPath == nil && (info.Mode().IsRegular() || info.IsDir()) && !strings.HasPrefix(path, "/dev/")
}
