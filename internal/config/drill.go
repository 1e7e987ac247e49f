package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/hookdrill/hookdrill/internal/outage"
	"github.com/hookdrill/hookdrill/internal/probe"
)

// Drill is the [drill] table. Load fills in its defaults.
type Drill struct {
	Endpoint string            `toml:"endpoint"`
	Event    string            `toml:"event"`    // a sample's name, or the type to take from Captures
	Captures string            `toml:"captures"` // a recorded file to use in place of a sample
	Prepare  string            `toml:"prepare"`  // a command that runs before each new object's first event
	Set      map[string]string `toml:"set"`      // edits to every event, by path
	Poison   map[string]string `toml:"poison"`   // edits that make an event unprocessable

	Settle Duration `toml:"settle"` // the longest wait for background work
	Watch  Duration `toml:"watch"`  // how long a late effect is looked for; Settle by default

	Burst  int `toml:"burst"`  // events in a burst
	Copies int `toml:"copies"` // copies of an event that are released together
	Rounds int `toml:"rounds"` // of duplicates and of kill-after-ack
	Points int `toml:"points"` // timed kills of each process in a sweep

	API       string `toml:"api"`         // HOST:PORT for the stand-in of the provider's API
	APIURLEnv string `toml:"api_url_env"` // the variable that gives the app the stand-in's URL

	Effects *probe.Spec  `toml:"effects"`
	Stored  *probe.Spec  `toml:"stored"`
	State   *probe.Spec  `toml:"state"`
	Storage *outage.Spec `toml:"storage"`
	Queue   *outage.Spec `toml:"queue"`
}

// DrillEndpoint returns the endpoint that [drill] names, or else the only one.
func (f *File) DrillEndpoint() (*Endpoint, error) {
	if f.Drill == nil {
		return nil, fmt.Errorf("%s has no [drill] table; `hookdrill init` writes an example", f.Path)
	}
	var names []string
	for i, e := range f.Endpoints {
		if e.Name == f.Drill.Endpoint || f.Drill.Endpoint == "" && len(f.Endpoints) == 1 {
			return &f.Endpoints[i], nil
		}
		names = append(names, e.Name)
	}
	if len(names) == 0 {
		return nil, errors.New("[drill] needs an [[endpoint]] that gives the provider and the app's URL")
	}
	return nil, fmt.Errorf("[drill]: endpoint is %q; it must be one of: %s", f.Drill.Endpoint, strings.Join(names, ", "))
}

func (d *Drill) check(f *File) error {
	// A file may have probes for diagnosis alone, and then needs no endpoint.
	if d.Endpoint != "" {
		if _, err := f.DrillEndpoint(); err != nil {
			return err
		}
	}
	d.Settle.Duration = cmp.Or(d.Settle.Duration, 5*time.Second)
	d.Watch = cmp.Or(d.Watch, d.Settle)
	for _, n := range []struct {
		key                string
		value              *int
		usual, least, most int
	}{
		{"burst", &d.Burst, 30, 2, 1000},
		{"copies", &d.Copies, 6, 2, 100},
		{"rounds", &d.Rounds, 4, 1, 100},
		{"points", &d.Points, 5, 1, 100},
	} {
		if *n.value = cmp.Or(*n.value, n.usual); *n.value < n.least || *n.value > n.most {
			return fmt.Errorf("[drill]: %s is %d; it must be from %d to %d", n.key, *n.value, n.least, n.most)
		}
	}
	if _, _, err := net.SplitHostPort(d.API); d.API != "" && err != nil {
		return errors.New("[drill]: api must be HOST:PORT, such as 127.0.0.1:4343")
	}
	if d.APIURLEnv != "" && !variableName.MatchString(d.APIURLEnv) {
		return errors.New("[drill]: api_url_env must be the name of an environment variable")
	}
	return cmp.Or(checkTable("effects", d.Effects), checkTable("stored", d.Stored), checkTable("state", d.State),
		checkTable("storage", d.Storage), checkTable("queue", d.Queue))
}

func checkTable[S interface{ Validate() error }](name string, spec *S) error {
	if spec == nil {
		return nil
	}
	if err := (*spec).Validate(); err != nil {
		return fmt.Errorf("[drill.%s]: %w", name, err)
	}
	return nil
}
