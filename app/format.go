package app

import (
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// sentence translates something that the engine said and starts it with a
// capital, unless its first word is a name such as an address or a file.
func (s *shell) sentence(text string) string {
	text = s.Phrase(text)
	word, _, _ := strings.Cut(text, " ")
	if word == "" || word == "ngrok" || strings.ContainsFunc(strings.TrimRight(word, ":,;"), func(r rune) bool { return !unicode.IsLower(r) }) {
		return text
	}
	r, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(r)) + text[size:]
}

func (s *shell) duration(d time.Duration) string {
	switch {
	case d > 0 && d < time.Millisecond:
		return s.F("<%d ms", 1)
	case d < time.Second:
		return s.F("%d ms", d.Milliseconds())
	case d < 10*time.Second && d%time.Second != 0:
		return s.F("%.1f s", d.Seconds())
	case d < 2*time.Minute:
		return s.F("%d s", int(d.Seconds()))
	case d < 2*time.Hour:
		return s.F("%d min", int(d.Minutes()))
	case d < 48*time.Hour:
		return s.F("%d h", int(d.Hours()))
	}
	return s.F("%d d", int(d.Hours()/24))
}

// clock writes a time of today as a time, and any other as a date.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
		return t.Format(time.DateOnly)
	}
	return t.Format(time.TimeOnly)
}

func exactly(t time.Time) string { return t.Local().Format("15:04:05.000") }

func number(id int64) string { return "#" + strconv.FormatInt(id, 10) }

// count writes a number for a badge, and nothing for none.
func count(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func statusLine(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

func joined(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "  ·  ")
}

// eventName says what a capture is about, as well as is known.
func (s *shell) eventName(c *capture.Summary) string {
	if c.EventType != "" {
		return c.EventType
	}
	return c.Method + " " + s.pathOf(c.Target)
}

// pathOf gives a target or a URL without its query, and with any token masked.
func (s *shell) pathOf(address string) string {
	path, _, _ := strings.Cut(address, "?")
	return strings.ReplaceAll(s.mask.URL(capture.Shorten(path, 2000)), scrub.Placeholder, masked)
}

// whyUnanswered is an attempt's error without the words that its outcome already says.
func whyUnanswered(a *capture.Attempt) string {
	return strings.TrimPrefix(strings.TrimPrefix(a.Error, "sent, "), "outcome unknown: ")
}

func (s *shell) verdict(v capture.Verdict) w.Status {
	switch v {
	case capture.Valid:
		return good(s.T("valid"))
	case capture.Invalid:
		return bad(s.T("invalid"))
	case capture.Pending:
		return waiting(s.T("pending"))
	}
	return neutral(s.T("unchecked"))
}

func (s *shell) state(state capture.State) string {
	switch state {
	case capture.Verifying:
		return s.T("verifying")
	case capture.Ready:
		return s.T("ready")
	case capture.Delivering:
		return s.T("delivering")
	case capture.Delivered:
		return s.T("delivered")
	case capture.Retrying:
		return s.T("retrying")
	case capture.Dead:
		return s.T("dead")
	}
	return s.T("received")
}

// reply sums up in a word what the app made of a capture.
func (s *shell) reply(c *capture.Summary) w.Status {
	switch {
	case c.State == capture.Dead:
		return bad(s.state(c.State))
	case c.State.Waiting():
		return waiting(s.state(c.State))
	case c.LastStatus != 0 && c.LastError == "":
		return good(strconv.Itoa(c.LastStatus))
	case c.LastError == (&capture.Attempt{Dropped: true}).Failure():
		return warn(s.T("lost"))
	case c.LastStatus != 0:
		return bad(strconv.Itoa(c.LastStatus))
	case c.AttemptCount > 0:
		return warn(s.T("no reply"))
	case c.Refused:
		return w.Status{Text: s.T("refused"), Tone: theme.Faint}
	}
	return w.Status{Text: "–", Tone: theme.Faint}
}

func (s *shell) outcome(a *capture.Attempt) w.Status {
	unknownOutcome := func(text string) w.Status { return w.Status{Glyph: theme.GlyphUnknown, Text: text, Tone: theme.Warn} }
	switch {
	case a.Gullible():
		return warn(statusLine(a.Reply.Status))
	case a.Outcome == capture.Replied && a.Acknowledged:
		return good(statusLine(a.Reply.Status))
	case a.Outcome == capture.Replied:
		return bad(statusLine(a.Reply.Status))
	case a.Outcome == capture.InFlight:
		return waiting(s.T("Waiting for the reply"))
	case a.Outcome == capture.Interrupted:
		return unknownOutcome(s.T("Outcome unknown"))
	case a.Outcome.Unknown():
		return unknownOutcome(s.T("Sent, outcome unknown"))
	case a.Outcome == capture.Unreachable:
		return bad(s.T("The app could not be reached"))
	}
	return neutral(s.T("Not sent"))
}
