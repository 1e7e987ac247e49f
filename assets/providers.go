// Package assets holds the files that are built into the programs.
package assets

import (
	"embed"
	"io/fs"
)

//go:embed providers/*.toml samples/*.toml
var catalogue embed.FS

// Catalogue holds the built-in provider definitions, as providers/NAME.toml,
// and their sample events, as samples/NAME.toml.
func Catalogue() fs.FS { return catalogue }
