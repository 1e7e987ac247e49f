package theme

import (
	"bytes"
	"encoding/binary"

	"fyne.io/fyne/v2"
	fynetheme "fyne.io/fyne/v2/theme"
)

// monospace returns Fyne's monospace font with more room below the baseline.
// Fyne rounds the ascent up and then cuts text off at the font's height, which
// at small sizes loses the underscore: event_id would read as two words.
func monospace() fyne.Resource {
	const (
		directory, recordSize = 12, 16 // of the tables in a TrueType file
		descenderInHhea       = 6
		descender             = 0x10000 - 680 // in 2048ths of the size, as a negative 16-bit number
	)
	font := bytes.Clone(fynetheme.DefaultTextMonospaceFont().Content())
	for i := range int(binary.BigEndian.Uint16(font[4:])) {
		if record := font[directory+i*recordSize:]; string(record[:4]) == "hhea" {
			binary.BigEndian.PutUint16(font[binary.BigEndian.Uint32(record[8:])+descenderInHhea:], descender)
		}
	}
	return fyne.NewStaticResource("monospace.ttf", font)
}

func (t compact) Font(style fyne.TextStyle) fyne.Resource {
	if style.Monospace {
		return t.monospace
	}
	return t.Theme.Font(style)
}
