package assets

import "embed"

//go:embed icon.png translations
var window embed.FS

// Icon returns the program's icon as a PNG.
func Icon() ([]byte, error) { return window.ReadFile("icon.png") }

// Translation returns the window's text in a language such as "ru", as JSON.
// The error is fs.ErrNotExist for a language that has none.
func Translation(language string) ([]byte, error) {
	return window.ReadFile("translations/" + language + ".json")
}
