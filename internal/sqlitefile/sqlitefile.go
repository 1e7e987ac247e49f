// Package sqlitefile opens a SQLite database by its file name.
package sqlitefile

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // registers the driver
)

// Open returns a pool for the file, whatever characters its path holds. options
// is the query of a SQLite URI, such as "mode=ro". It connects on first use.
func Open(path, options string) (*sql.DB, error) {
	uri, err := URI(path, options)
	if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", uri)
}

// URI returns the name that Open gives the driver.
func URI(path, options string) (string, error) {
	path, err := filepath.Abs(path)
	// On Windows a slash must come before the drive letter.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	return uri.String(), err
}
