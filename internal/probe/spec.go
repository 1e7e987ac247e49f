// Package probe asks the user's own system about an event, by SQL, HTTP or a
// command. It only reads.
package probe

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A Spec is a probe's table in hookdrill.toml, such as [drill.effects]. It
// names one source.
type Spec struct {
	SQLite      string `toml:"sqlite,omitempty"`       // a file, relative to hookdrill.toml
	PostgresEnv string `toml:"postgres_env,omitempty"` // the variable that holds a connection string
	MySQLEnv    string `toml:"mysql_env,omitempty"`    // the variable that holds a connection string
	Query       string `toml:"query,omitempty"`        // for the three above

	HTTP             string `toml:"http,omitempty"`              // a URL to GET
	Path             string `toml:"path,omitempty"`              // where the value is in a JSON reply
	AuthorizationEnv string `toml:"authorization_env,omitempty"` // the variable that holds an Authorization header

	Run string `toml:"run,omitempty"` // a shell command that prints the value
}

// Validate reports the first thing wrong with the table.
func (s Spec) Validate() error {
	var sources []string
	for _, source := range [][2]string{
		{"sqlite", s.SQLite}, {"postgres_env", s.PostgresEnv}, {"mysql_env", s.MySQLEnv}, {"http", s.HTTP}, {"run", s.Run},
	} {
		if source[1] != "" {
			sources = append(sources, source[0])
		}
	}
	isSQL := s.HTTP == "" && s.Run == ""
	switch {
	case len(sources) == 0:
		return errors.New("a probe needs one of sqlite, postgres_env, mysql_env, http and run")
	case len(sources) > 1:
		return fmt.Errorf("a probe has one source, and this one has %s", strings.Join(sources, " and "))
	case isSQL && strings.TrimSpace(s.Query) == "":
		return fmt.Errorf("%s needs a query", sources[0])
	case !isSQL && s.Query != "":
		return fmt.Errorf("query is for SQL and does not go with %s", sources[0])
	case s.HTTP == "" && (s.Path != "" || s.AuthorizationEnv != ""):
		return fmt.Errorf("path and authorization_env are for http and do not go with %s", sources[0])
	case s.HTTP != "" && !strings.HasPrefix(s.HTTP, "http://") && !strings.HasPrefix(s.HTTP, "https://"):
		return errors.New("http must be a URL that starts with http:// or https://")
	}
	for _, variable := range [][2]string{
		{"postgres_env", s.PostgresEnv}, {"mysql_env", s.MySQLEnv}, {"authorization_env", s.AuthorizationEnv},
	} {
		// The value is not repeated: it may be a password pasted in the wrong place.
		if variable[1] != "" && !variablePattern.MatchString(variable[1]) {
			return fmt.Errorf("%s must be the name of an environment variable, not its value", variable[0])
		}
	}
	return nil
}
