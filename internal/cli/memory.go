package cli

import (
	"math"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// heapTarget holds the largest body and half as much again.
const heapTarget = capture.MaxBody * 3 / 2

// frugal marks a command that holds one or two bodies at a time. Left alone, the
// collector would let as much garbage pile up beside them. The limit is soft,
// so a command that needs more gets it, and GOMEMLIMIT overrides it.
func frugal(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if debug.SetMemoryLimit(-1) == math.MaxInt64 {
			defer debug.SetMemoryLimit(debug.SetMemoryLimit(heapTarget))
		}
		return run(cmd, args)
	}
	return cmd
}
