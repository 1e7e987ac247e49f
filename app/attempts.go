package app

import (
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/process"
)

// maxAttempts is how many of a capture's latest attempts its timeline draws.
const maxAttempts = 25

// story returns what has happened to a capture, in order: its arrival, its
// attempts with their replies, faults, and what the user's processes logged.
func (u *ui) story(r *capture.Record, logs []process.Line) []fyne.CanvasObject {
	type entry struct {
		at time.Time
		w.Moment
	}
	arrival := w.Moment{Glyph: "↓", Text: joined(u.T("Arrived"), u.Phrase(r.Via))}
	if r.Answered != 0 {
		arrival.Detail = w.Help(u.F("Hookdrill answered %s", statusLine(r.Answered)))
	}
	entries := []entry{{r.ReceivedAt, arrival}}
	skipped := max(0, len(r.Attempts)-maxAttempts)
	for i := skipped; i < len(r.Attempts); i++ {
		entries = append(entries, entry{r.Attempts[i].StartedAt, u.attemptMoment(r, i)})
	}
	for _, mark := range r.Marks[max(0, len(r.Marks)-maxAttempts):] {
		m := w.Moment{Status: plain(u.sentence(mark.Text))}
		switch mark.Kind {
		case capture.MarkFault:
			m.Status = warn(m.Text)
		case capture.MarkLog:
			m.Text, m.Tone, m.Mono = mark.Text, theme.Muted, true
		}
		entries = append(entries, entry{mark.At, m})
	}
	for _, line := range logs[max(0, len(logs)-2*maxAttempts):] {
		entries = append(entries, entry{line.At, w.Moment{Text: line.Process + ": " + line.Text, Tone: theme.Muted, Mono: true}})
	}
	if r.State.Waiting() && !r.NextAt.IsZero() {
		entries = append(entries, entry{r.NextAt, w.Moment{Status: waiting(u.T("Next try"))}})
	}
	slices.SortStableFunc(entries[1:], func(a, b entry) int { return a.at.Compare(b.at) })
	moments := make([]w.Moment, len(entries))
	for i, e := range entries {
		if moments[i] = e.Moment; e.at.Local().YearDay() == r.ReceivedAt.Local().YearDay() {
			moments[i].When = exactly(e.at)
		} else {
			moments[i].When = e.at.Local().Format("01-02 15:04:05")
		}
	}
	views := []fyne.CanvasObject{w.Timeline(moments)}
	if skipped > 0 {
		views = append(views, w.Help(u.N(skipped, "%d earlier attempt is not drawn; hookdrill show lists all.", "%d earlier attempts are not drawn; hookdrill show lists all.")))
	}
	if len(r.Attempts) == 0 && u.targetOf(r.Endpoint) != "" {
		views = append(views, w.Help(u.T("It has not been sent to your app. Replay sends it now.")))
	} else if len(r.Attempts) == 0 {
		views = append(views, w.Help(u.T("It has not been sent to your app. Replay sends it now; a target on its endpoint forwards new captures as they arrive.")))
	}
	return views
}

func (u *ui) attemptMoment(r *capture.Record, i int) w.Moment {
	a := &r.Attempts[i]
	m := w.Moment{Status: u.outcome(a)}
	m.Text = joined(u.F("Attempt %d", a.Number), m.Text)
	timing := ""
	if a.Took > 0 {
		timing = u.F("%s, of which %s to connect", u.duration(a.Took), u.duration(a.Connect))
	}
	detail := w.Column(2, w.Help(joined(u.Phrase(a.Kind), capture.Shorten(u.pathOf(a.URL), 120), timing)))
	add := func(text string, tone theme.Tone) {
		if text != "" {
			detail.Add(w.Paragraph(text, w.Style{Tone: tone}))
		}
	}
	add(u.sentence(whyUnanswered(a)), theme.Text)
	add(u.sentence(a.Judgement), theme.Text)
	if len(a.Faults) > 0 {
		add(u.F("Faults: %s", strings.Join(a.Faults, ", ")), theme.Warn)
	}
	if a.Dropped {
		add(u.T("The reply was dropped: the sender never heard it."), theme.Warn)
	}
	notes := []string{"", a.Why}
	if a.Who != "" {
		notes[0] = u.F("by %s", a.Who)
	}
	for _, change := range a.Changes {
		notes = append(notes, u.Phrase(change))
	}
	add(joined(notes...), theme.Muted)
	if a.Outcome == capture.Replied {
		actions := w.Row(0, link(u.T("Show reply"), func() { u.showReply(a) }))
		if before := r.Attempts[:i]; len(before) > 0 && before[i-1].Outcome == capture.Replied {
			actions.Add(link(u.F("Compare with attempt %d", before[i-1].Number), func() { u.compareReplies(r.ID, before[i-1].Number, a.Number) }))
		}
		glimpse := strings.Join(strings.Fields(string(a.Reply.Body[:min(len(a.Reply.Body), 400)])), " ")
		detail.Add(w.Row(6, actions, w.Grow(w.Line(glimpse, w.Style{Mono: true, Tone: theme.Faint}))))
	}
	m.Detail = detail
	return m
}

func (u *ui) showReply(a *capture.Attempt) {
	headers := newHeaderView(u.shell)
	headers.show(u.headerRows(a.Reply.Headers))
	title := joined(u.F("Attempt %d", a.Number), statusLine(a.Reply.Status))
	if a.Reply.Cut {
		title = joined(title, u.T("only the start of the body was kept"))
	}
	u.showBody(title, a.Reply.Headers, a.Reply.Body, w.Outlined(w.Sized(0, 170, headers.view)))
}
