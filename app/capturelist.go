package app

import (
	"slices"
	"strconv"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/engine"
)

// A listRow is a capture, or the title of a group whose newest capture it is.
type listRow struct {
	*capture.Summary
	members int // above 0 for a title
}

// captureList draws a feed. Its selection is by id, so arrivals never move it
// to another capture.
type captureList struct {
	*shell
	feed      *feed
	table     *w.Table
	grouping  engine.Grouping // "" for none
	rows      []listRow
	repeats   map[int64]int // of each first arrival, among the rows held
	current   int64
	selection []int64
	onSelect  func()
}

const (
	columnID = iota
	columnTime
	columnProvider
	columnEvent
	columnVerdict
	columnReply
	columnTook
	columnRepeat
)

func newCaptureList(s *shell, f *feed) *captureList {
	l := &captureList{shell: s, feed: f}
	muted := w.Style{Tone: theme.Muted}
	wideEnough := func(texts ...string) (width float32) {
		for _, text := range texts {
			width = max(width, w.Style{}.Width(text)+15)
		}
		return width
	}
	l.table = w.NewPaintedTable([]w.TableColumn{
		columnID:       {Title: "#", Width: 46, From: 700, Style: w.Style{Align: fyne.TextAlignTrailing}},
		columnTime:     {Title: s.T("Time"), Width: 62, Style: muted},
		columnProvider: {Title: s.T("Provider"), Width: 54, Share: 0.1, From: 480, Style: muted},
		columnEvent:    {Title: s.T("Event")},
		columnVerdict:  {Title: s.T("Verdict"), Width: wideEnough(s.T("unchecked"), s.T("invalid"), s.T("pending"))},
		columnReply:    {Title: s.T("Reply"), Width: wideEnough(s.T("delivering"), s.T("retrying"), s.T("verifying"), s.T("no reply"), s.T("dead"))},
		columnTook:     {Title: s.T("Took"), Width: 42, From: 520, Style: muted},
		columnRepeat:   {Title: s.T("Repeats"), Width: 48, From: 560, Style: muted},
	}, func() int { return len(l.rows) }, l.paintRow)
	l.table.Multiple = true
	l.table.OnSelect = l.selected
	return l
}

func (l *captureList) groupKey(c *capture.Summary) string {
	switch l.grouping {
	case engine.ByEvent:
		return c.EventID
	case engine.ByObject:
		return c.ObjectID
	}
	return ""
}

// rebuild follows a change in the feed.
func (l *captureList) rebuild() {
	type key struct{ provider, id string }
	groups := map[key][]*capture.Summary{}
	l.rows, l.repeats = l.rows[:0], map[int64]int{}
	for i := range l.feed.rows {
		c := &l.feed.rows[i]
		if l.repeats[c.DuplicateOf]++; l.groupKey(c) != "" {
			k := key{c.Provider, l.groupKey(c)}
			groups[k] = append(groups[k], c)
		}
	}
	for i := range l.feed.rows {
		c := &l.feed.rows[i]
		switch members := groups[key{c.Provider, l.groupKey(c)}]; {
		case members == nil:
			l.rows = append(l.rows, listRow{Summary: c})
		case members[0] == c:
			l.rows = append(l.rows, listRow{c, len(members)})
			for _, member := range members {
				l.rows = append(l.rows, listRow{Summary: member})
			}
		}
	}
	l.mark()
}

func (l *captureList) mark() {
	current, marked := -1, []int(nil)
	for i, row := range l.rows {
		if _, chosen := slices.BinarySearch(l.selection, row.ID); chosen && row.members == 0 {
			if marked = append(marked, i); row.ID == l.current {
				current = i
			}
		}
	}
	l.table.Mark(current, marked...)
}

// choose selects one capture, or with 0 none, whether or not the list holds it.
func (l *captureList) choose(id int64) {
	if l.current, l.selection = id, nil; id != 0 {
		l.selection = []int64{id}
	}
	l.mark()
	l.onSelect()
}

// selected takes in the user's choice. A group's title stands for its members.
func (l *captureList) selected() {
	l.current, l.selection = 0, nil
	for _, i := range l.table.Selection() {
		for _, row := range l.rows[i : i+1+l.rows[i].members] {
			l.selection = append(l.selection, row.ID)
		}
	}
	slices.Sort(l.selection)
	l.selection = slices.Compact(l.selection)
	if i := l.table.Current(); i >= 0 {
		l.current = l.rows[i].ID
	}
	l.onSelect()
}

func (l *captureList) inView() []int64 {
	from, to := l.table.InView()
	var ids []int64
	for _, row := range l.rows[from:to] {
		ids = append(ids, row.ID)
	}
	return ids
}

func (l *captureList) paintRow(p *w.Painter, i int, b w.Box) {
	c := l.rows[i]
	if c.members > 0 {
		p.Fill(b.Top(1), theme.Line)
		b.Left(12)
		b.Left(p.Text(b, l.groupKey(c.Summary), w.Style{Bold: true}) + 10)
		p.Text(b, joined(c.Provider, l.N(c.members, "%d capture", "%d captures")), w.Style{Tone: theme.Muted, Size: theme.Small})
		return
	}
	cells := make([]w.Status, columnRepeat+1)
	cells[columnTime] = plain(clock(c.ReceivedAt))
	cells[columnProvider] = plain(c.Provider)
	if cells[columnVerdict] = l.verdict(c.Verdict); c.Foreign && c.Verdict != capture.Unchecked {
		cells[columnVerdict] = unknown(cells[columnVerdict].Text)
	}
	cells[columnReply] = l.reply(c.Summary)
	if c.LastTook > 0 {
		cells[columnTook] = plain(l.duration(c.LastTook))
	}
	if n := l.repeats[c.ID]; c.DuplicateOf != 0 {
		cells[columnRepeat] = plain(l.T("repeat"))
	} else if n > 0 {
		cells[columnRepeat] = plain("+" + strconv.Itoa(n))
	}
	l.table.PaintCells(p, b, cells)

	boxes := l.table.Cells(b)
	paintID(p, boxes[columnID], c.ID)
	event := boxes[columnEvent]
	if c.Pinned {
		event.Left(p.Status(event, w.Status{Glyph: theme.GlyphPin, Tone: theme.Warn}, w.Style{}))
	}
	event.Left(p.Text(event, l.eventName(c.Summary), w.Style{}) + 6)
	for _, tag := range c.Tags {
		if event.W > 44 {
			event.Left(p.Badge(event, w.Status{Text: tag, Tone: theme.Accent}) + 4)
		}
	}
}

// paintID draws a number in two halves. Fyne keeps a texture of every string
// for a minute, and the halves repeat where whole numbers never would.
func paintID(p *w.Painter, b w.Box, id int64) {
	style := w.Style{Tone: theme.Faint, Size: theme.Small, Align: fyne.TextAlignTrailing}
	if digits := strconv.FormatInt(id, 10); b.W > 0 {
		split := max(0, len(digits)-2)
		b.Right(p.Text(b, digits[split:], style))
		p.Text(b, digits[:split], style)
	}
}
