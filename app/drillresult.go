package app

import (
	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/drill"
)

// maxMoments is the most entries that a timeline draws.
const maxMoments = 150

func (s *shell) drillVerdict(v drill.Verdict) w.Status {
	switch v {
	case drill.Pass:
		return good(s.T("pass"))
	case drill.Fail:
		return bad(s.T("fail"))
	case drill.Inconclusive:
		return w.Status{Glyph: theme.GlyphUnknown, Text: s.T("inconclusive"), Tone: theme.Warn}
	}
	return neutral(s.T("skipped"))
}

// drillResult shows what one drill expected, what it saw and what that means.
func (s *shell) drillResult(r *drill.Result) []fyne.CanvasObject {
	verdict := s.drillVerdict(r.Verdict)
	views := []fyne.CanvasObject{
		w.Row(10, w.Label(r.Drill, w.Style{Size: theme.Heading, Bold: true}), w.Badge(verdict), w.Grow(),
			w.Label(s.duration(r.Took), w.Style{Tone: theme.Muted})),
		w.Help(s.sentence(r.Does)),
	}
	if verdict.Text = s.sentence(r.Meaning); r.Meaning == "" {
		verdict.Text = s.sentence(r.Observed)
	}
	views = append(views, w.Notice(verdict, s.sentence(r.Advice)))
	if r.Verdict != drill.Skipped {
		views = append(views, w.Fields(s.evidence(s.T("Expected"), r.Expected, r.Want), s.evidence(s.T("Observed"), r.Observed, r.Got)))
	}
	for _, note := range r.Notes {
		views = append(views, w.Finding(neutral(s.sentence(note)), ""))
	}
	if len(r.Timeline) > 0 {
		views = append(views, subheading(s.T("Timeline")), w.Timeline(s.drillMoments(r)))
	}
	if left := len(r.Timeline) - maxMoments; left > 0 {
		views = append(views, w.Help(s.N(left, "%d more step is in the saved report.", "%d more steps are in the saved report.")))
	}
	return views
}

func (s *shell) evidence(title, summary string, e drill.Evidence) fyne.CanvasObject {
	return w.Card(subheading(title), w.Paragraph(s.sentence(summary), w.Style{}), w.Facts(
		w.Fact{Name: s.T("Reply"), Value: s.Phrase(e.Reply)},
		w.Fact{Name: s.T("Record"), Value: s.Phrase(e.Record)},
		w.Fact{Name: s.T("Effect"), Value: s.Phrase(e.Effect)}))
}

func (s *shell) drillMoments(r *drill.Result) []w.Moment {
	var moments []w.Moment
	for _, step := range r.Timeline[:min(len(r.Timeline), maxMoments)] {
		m := w.Moment{When: r.Offset(step), Status: plain(s.Phrase(step.Text))}
		switch step.Kind {
		case drill.StepSend:
			m.Glyph = "→"
		case drill.StepFault:
			m.Status = warn(m.Text)
		case drill.StepMend:
			m.Glyph, m.Tone = theme.GlyphRepeat, theme.Accent
		case drill.StepProbe:
			m.Glyph = "="
		case drill.StepLog:
			m.Text = step.Text // the app's own words
			m.Text, m.Tone, m.Mono = step.Text, theme.Muted, true
		}
		moments = append(moments, m)
	}
	return moments
}
