package tomlfile

import (
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A Duration is written as text such as "5s" or "2m". It is a struct so that a
// bare number is refused instead of being read as nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		// For a bare number, only this kind of error gets its line.
		return unstable.NewParserError(text, `%q is not a duration such as "500ms", "5s" or "2m"`, text)
	}
	d.Duration = parsed
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
