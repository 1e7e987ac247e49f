package config

import (
	"fmt"

	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/probe"
)

// Drill is the [drill] table.
type Drill struct {
	Endpoint string   `toml:"endpoint"`
	Event    string   `toml:"event"`
	Captures string   `toml:"captures"`
	Settle   Duration `toml:"settle"`
	Prepare  string   `toml:"prepare"`

	Effects *probe.Spec  `toml:"effects"`
	Stored  *probe.Spec  `toml:"stored"`
	Storage *outage.Spec `toml:"storage"`
	Queue   *outage.Spec `toml:"queue"`
}

func (d *Drill) check(*File) error {
	if d.Effects != nil {
		if err := d.Effects.Validate(); err != nil {
			return fmt.Errorf("[drill.effects]: %w", err)
		}
	}
	return nil
}
