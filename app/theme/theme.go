// Package theme holds the window's colours, sizes and icons.
package theme

import (
	"image/color"

	"fyne.io/fyne/v2"
	fynetheme "fyne.io/fyne/v2/theme"
)

// A Tone is a colour named by its purpose. The zero Tone is ordinary text.
type Tone = fyne.ThemeColorName

// The tones.
const (
	Text     Tone = fynetheme.ColorNameForeground
	Muted    Tone = "muted"
	Faint    Tone = fynetheme.ColorNamePlaceHolder
	Accent   Tone = fynetheme.ColorNamePrimary
	OnAccent Tone = fynetheme.ColorNameForegroundOnPrimary
	Good     Tone = fynetheme.ColorNameSuccess
	Bad      Tone = fynetheme.ColorNameError
	Warn     Tone = fynetheme.ColorNameWarning
	Surface  Tone = fynetheme.ColorNameBackground
	Bar      Tone = fynetheme.ColorNameHeaderBackground
	Control  Tone = fynetheme.ColorNameButton
	Line     Tone = fynetheme.ColorNameSeparator
	Border   Tone = "border"
	Hover    Tone = fynetheme.ColorNameHover
	Selected Tone = fynetheme.ColorNameSelection
	Found    Tone = "found"

	CodeKey     Tone = "codeKey"
	CodeString  Tone = "codeString"
	CodeNumber  Tone = "codeNumber"
	CodeLiteral Tone = "codeLiteral"
)

// Text sizes. They are whole, since Fyne spaces letters for the next whole size.
const (
	Small   = 11
	Normal  = 12
	Code    = 12
	Heading = 15
	Figure  = 22
)

// A Mode chooses between light and dark.
type Mode string

// The modes.
const (
	System Mode = ""
	Light  Mode = "light"
	Dark   Mode = "dark"
)

// New returns the compact theme.
func New(mode Mode) fyne.Theme { return compact{fynetheme.DefaultTheme(), mode, monospace()} }

// Color returns a tone's colour in the current theme.
func Color(tone Tone) color.NRGBA {
	if tone == "" {
		tone = Text
	}
	return color.NRGBAModel.Convert(fynetheme.Color(tone)).(color.NRGBA)
}

// Tint returns a wash of a tone, to lie behind text in that tone.
func Tint(tone Tone) color.NRGBA {
	c := Color(tone)
	c.A = 0x1c
	return c
}

type compact struct {
	fyne.Theme
	mode      Mode
	monospace fyne.Resource
}

func (t compact) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	switch t.mode {
	case Light:
		variant = fynetheme.VariantLight
	case Dark:
		variant = fynetheme.VariantDark
	}
	rgba, dark := palette(name)
	if rgba == 0 {
		return t.Theme.Color(name, variant)
	}
	if variant == fynetheme.VariantDark {
		rgba = dark
	}
	c := color.NRGBA{R: uint8(rgba >> 24), G: uint8(rgba >> 16), B: uint8(rgba >> 8), A: uint8(rgba)}
	if name == Text {
		// Fyne draws a menu's shortcuts with the low byte of 95% of this alpha,
		// which for a wholly opaque colour leaves them too faint to read.
		return color.RGBA64{R: 0x101 * uint16(c.R), G: 0x101 * uint16(c.G), B: 0x101 * uint16(c.B), A: 0xff80}
	}
	return c
}

// palette gives a tone's colours as 0xRRGGBBAA, or zeros for Fyne's own.
func palette(name Tone) (light, dark uint32) {
	switch name {
	case Text:
		return 0x1b1f27ff, 0xe3e6ecff
	case Muted:
		return 0x565e6cff, 0xa0a8b6ff
	case Faint, fynetheme.ColorNameDisabled:
		return 0x737b89ff, 0x808896ff
	case Accent, fynetheme.ColorNameHyperlink:
		return 0x3d55d6ff, 0x8ba1ffff
	case OnAccent, fynetheme.ColorNameForegroundOnError:
		return 0xffffffff, 0x10131aff
	case Good:
		return 0x13753cff, 0x56cc87ff
	case Bad:
		return 0xc22a31ff, 0xff8285ff
	case Warn:
		return 0x935a00ff, 0xe8b34dff
	case Surface:
		return 0xffffffff, 0x16181dff
	case Bar, fynetheme.ColorNameDisabledButton:
		return 0xf4f5f8ff, 0x1d2026ff
	case Control, fynetheme.ColorNameMenuBackground:
		return 0xffffffff, 0x272b33ff
	case fynetheme.ColorNameOverlayBackground:
		return 0xffffffff, 0x1d2026ff
	case fynetheme.ColorNameInputBackground:
		return 0xeff1f5ff, 0x121418ff
	case Line:
		return 0xe2e5eaff, 0x2c3039ff
	case Border:
		return 0xcbd0d9ff, 0x3d434fff
	case fynetheme.ColorNameInputBorder:
		return 0xffffff00, 0x3d434fff // on a light ground Fyne draws it thick and dark, so the fill alone marks a field
	case Hover:
		return 0x1b1f270e, 0xffffff10
	case Selected, fynetheme.ColorNameFocus:
		return 0x3d55d624, 0x8ba1ff2e
	case Found:
		return 0xffd84d99, 0xe8b34d55
	case fynetheme.ColorNameShadow:
		return 0x1b1f2738, 0x00000088
	case fynetheme.ColorNameScrollBar:
		return 0x1b1f2744, 0xffffff40
	case fynetheme.ColorNameScrollBarBackground:
		return 0x1b1f2708, 0xffffff08
	case CodeKey:
		return 0x2a4bb8ff, 0x93b4ffff
	case CodeString:
		return 0x14703fff, 0x8fd6a4ff
	case CodeNumber:
		return 0xa84b00ff, 0xf2b279ff
	case CodeLiteral:
		return 0x8a35b8ff, 0xd4a2f5ff
	}
	return 0, 0
}

func (t compact) Size(name fyne.ThemeSizeName) float32 {
	switch name {
	case fynetheme.SizeNameText:
		return Normal
	case fynetheme.SizeNameCaptionText:
		return Small
	case fynetheme.SizeNamePadding:
		return 3
	case fynetheme.SizeNameInnerPadding:
		return 6
	case fynetheme.SizeNameInlineIcon:
		return 16
	case fynetheme.SizeNameScrollBar:
		return 9
	}
	return t.Theme.Size(name)
}
