package theme

import (
	"fmt"
	"hash/crc32"

	"fyne.io/fyne/v2"
)

// An Icon is the path of a line drawing on a 24 by 24 grid.
type Icon string

// The icons.
const (
	IconCaptures  Icon = "M3 13 L6 5 H18 L21 13 V19 H3 Z M3 13 H8 L9.5 16 H14.5 L16 13 H21"
	IconEndpoints Icon = "M9 3 V8 M15 3 V8 M6 8 H18 V11 C18 19 6 19 6 11 Z M12 17 V21"
	IconFault     Icon = "M13 3 L5 13.5 H11.5 L10.5 21 L19 10 H12.5 Z"
	IconDrill     Icon = "M12 3 L19.5 6 V12 C19.5 16.5 16 19.5 12 21 C8 19.5 4.5 16.5 4.5 12 V6 Z M8.5 12 L11 14.5 L15.5 9.5"
	IconOverview  Icon = "M4 4 V20 H20 M8 15 L12 10 L15 13 L20 7"
	IconReplay    Icon = "M4 5 V10 H9 M4.5 10 C7 1.5 20 3 20 12 C20 21 8 22.5 5 15.5"
	IconSend      Icon = "M21 3 L3 10 L10.5 13.5 L14 21 Z M10.5 13.5 L21 3"
	IconCopy      Icon = "M9 9 H20 V20 H9 Z M5.5 15 H4 V4 H15 V5.5"
	IconEdit      Icon = "M4 20 L5 15 L16 4 L20 8 L9 19 Z M13.5 6.5 L17.5 10.5"
	IconImport    Icon = "M12 4 V15 M7.5 10.5 L12 15 L16.5 10.5 M4 16 V20 H20 V16"
	IconExport    Icon = "M12 15 V4 M7.5 8.5 L12 4 L16.5 8.5 M4 16 V20 H20 V16"
	IconAdd       Icon = "M12 5 V19 M5 12 H19"
	IconPlay      Icon = "M7 4.5 L19 12 L7 19.5 Z"
	IconGlobe     Icon = "M3 12 C3 0 21 0 21 12 C21 24 3 24 3 12 H21 M12 3 C6.5 8 6.5 16 12 21 C17.5 16 17.5 8 12 3"
	IconFolder    Icon = "M3 5 H9.5 L11.5 8 H21 V19 H3 Z"
	IconSearch    Icon = "M4 10.5 C4 1.8 17 1.8 17 10.5 C17 19.2 4 19.2 4 10.5 M15.5 15.5 L20.5 20.5"
	IconDown      Icon = "M7 10 L12 15 L17 10"
)

// Resource draws the icon in a tone of the current theme.
func (i Icon) Resource(tone Tone) fyne.Resource {
	c := Color(tone)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="%s" fill="none" `+
		`stroke="#%02x%02x%02x" stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round"/></svg>`, i, c.R, c.G, c.B)
	return fyne.NewStaticResource(fmt.Sprintf("%x.svg", crc32.ChecksumIEEE(svg)), svg)
}

// Glyphs that tell a state apart without its colour. They are drawn in the
// monospace font, which has them all.
const (
	GlyphGood    = "✓"
	GlyphBad     = "✗"
	GlyphUnknown = "?"
	GlyphWaiting = "◐"
	GlyphWarn    = "▲"
	GlyphOn      = "●"
	GlyphOff     = "○"
	GlyphPin     = "★"
	GlyphRepeat  = "↻"
	GlyphOpen    = "▾"
	GlyphClosed  = "▸"
)
