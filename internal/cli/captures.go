package cli

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// summaryJSON is a capture as scripts see it. Its names are a contract.
type summaryJSON struct {
	ID          int64           `json:"id"`
	ReceivedAt  time.Time       `json:"received_at"`
	Method      string          `json:"method"`
	Target      string          `json:"target"`
	Size        int64           `json:"size"`
	Provider    string          `json:"provider"`
	EventType   string          `json:"event_type"`
	EventID     string          `json:"event_id"`
	ObjectID    string          `json:"object_id"`
	Verdict     capture.Verdict `json:"verdict"`
	Reason      string          `json:"reason"`
	DuplicateOf *int64          `json:"duplicate_of"`
	SecretLabel string          `json:"secret_label,omitzero"`
	Source      string          `json:"source,omitzero"`
	Via         string          `json:"via"`
	Endpoint    string          `json:"endpoint"`

	State        capture.State `json:"state"`
	NextAction   string        `json:"next_action,omitzero"`
	NextAt       time.Time     `json:"next_at,omitzero"`
	AttemptCount int           `json:"attempt_count"`
	Status       int           `json:"status,omitzero"`
	TookMS       float64       `json:"took_ms,omitzero"`
	LastError    string        `json:"last_error,omitzero"`
	Answered     int           `json:"answered,omitzero"`

	Refused    bool     `json:"refused,omitzero"`
	Incomplete bool     `json:"incomplete,omitzero"`
	Rebuilt    bool     `json:"rebuilt,omitzero"`
	Altered    bool     `json:"altered,omitzero"`
	Foreign    bool     `json:"verdict_imported,omitzero"`
	Note       string   `json:"note,omitzero"`
	Tags       []string `json:"tags,omitempty"`
	Pinned     bool     `json:"pinned,omitzero"`
}

func summaryAsJSON(s *capture.Summary) summaryJSON {
	j := summaryJSON{
		ID: s.ID, ReceivedAt: s.ReceivedAt, Method: s.Method, Target: s.Target, Size: s.Size,
		Provider: s.Provider, EventType: s.EventType, EventID: s.EventID, ObjectID: s.ObjectID,
		Verdict: s.Verdict, Reason: s.Reason, SecretLabel: s.Secret, Via: s.Via, Endpoint: s.Endpoint,
		State: s.State, NextAction: s.NextAction(time.Now()), NextAt: s.NextAt, AttemptCount: s.AttemptCount,
		Status: s.LastStatus, TookMS: milliseconds(s.LastTook), LastError: s.LastError, Answered: s.Answered,
		Refused: s.Refused, Incomplete: s.Incomplete, Rebuilt: s.Rebuilt, Altered: s.Altered, Foreign: s.Foreign,
		Note: s.Note, Tags: s.Tags, Pinned: s.Pinned,
	}
	if s.DuplicateOf != 0 {
		j.DuplicateOf = &s.DuplicateOf
	}
	if s.Source.IsValid() {
		j.Source = s.Source.String()
	}
	return j
}

type headerJSON struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ValueBase64 string `json:"value_base64,omitzero"` // the exact bytes, when they are not UTF-8
}

func headersAsJSON(headers capture.Headers) (list []headerJSON) {
	for _, h := range headers {
		j := headerJSON{Name: h.Name, Value: h.Value}
		if !utf8.ValidString(h.Value) {
			j.ValueBase64 = base64.StdEncoding.EncodeToString([]byte(h.Value))
		}
		list = append(list, j)
	}
	return list
}

// bodyJSON holds text as it is, and anything else as Base64.
type bodyJSON struct {
	Body       string `json:"body,omitzero"`
	BodyBase64 []byte `json:"body_base64,omitzero"`
}

func bodyAsJSON(body []byte) bodyJSON {
	if utf8.Valid(body) {
		return bodyJSON{Body: string(body)}
	}
	return bodyJSON{BodyBase64: body}
}

type attemptJSON struct {
	Number       int             `json:"number"`
	Kind         string          `json:"kind"`
	URL          string          `json:"url"`
	StartedAt    time.Time       `json:"started_at"`
	EndedAt      time.Time       `json:"ended_at"`
	ConnectMS    float64         `json:"connect_ms"`
	TookMS       float64         `json:"took_ms"`
	Outcome      capture.Outcome `json:"outcome"`
	Status       int             `json:"status,omitzero"`
	Acknowledged bool            `json:"acknowledged"`
	Judgement    string          `json:"judgement,omitzero"`
	Error        string          `json:"error,omitzero"`
	Dropped      bool            `json:"dropped,omitzero"`
	Who          string          `json:"who,omitzero"`
	Why          string          `json:"why,omitzero"`
	Changes      []string        `json:"changes,omitempty"`
	Faults       []string        `json:"faults,omitempty"`
	Reply        *replyJSON      `json:"reply,omitzero"`
}

type replyJSON struct {
	Headers []headerJSON `json:"headers"`
	bodyJSON
	Cut bool `json:"cut,omitzero"`
}

func attemptAsJSON(a *capture.Attempt) attemptJSON {
	j := attemptJSON{
		Number: a.Number, Kind: a.Kind, URL: a.URL, StartedAt: a.StartedAt, EndedAt: a.StartedAt.Add(a.Took),
		ConnectMS: milliseconds(a.Connect), TookMS: milliseconds(a.Took), Outcome: a.Outcome, Status: a.Reply.Status,
		Acknowledged: a.Acknowledged, Judgement: a.Judgement, Error: a.Error, Dropped: a.Dropped,
		Who: a.Who, Why: a.Why, Changes: a.Changes, Faults: a.Faults,
	}
	if a.Reply.Status != 0 {
		j.Reply = &replyJSON{headersAsJSON(a.Reply.Headers), bodyAsJSON(a.Reply.Body), a.Reply.Cut}
	}
	return j
}

const summaryFormat = "%6s  %-15s  %-13s  %-30s  %-9s  %-10s  %-4s  %s"

func (a *app) printSummaryHeading() {
	a.print(summaryFormat, "ID", "TIME", "PROVIDER", "EVENT", "VERDICT", "STATE", "APP", "REQUEST")
}

// printSummary writes one capture on one line, as text or as JSON.
func (a *app) printSummary(s *capture.Summary) {
	if a.json {
		a.printJSON(summaryAsJSON(s))
		return
	}
	status := "-"
	if s.LastStatus != 0 {
		status = strconv.Itoa(s.LastStatus)
	}
	rest := []string{capture.Shorten(s.Method+" "+s.Target, 60)}
	if s.DuplicateOf != 0 {
		rest = append(rest, fmt.Sprintf("repeat of %d", s.DuplicateOf))
	}
	if s.Pinned {
		rest = append(rest, "pinned")
	}
	if len(s.Tags) > 0 {
		rest = append(rest, capture.Shorten("tags "+strings.Join(s.Tags, ", "), 80))
	}
	if s.Foreign {
		rest = append(rest, "the exporter's verdict")
	}
	if s.Verdict == capture.Invalid || s.Refused {
		rest = append(rest, capture.Shorten(s.Reason, 160))
	}
	if s.LastError != "" && s.State != capture.Delivered {
		rest = append(rest, capture.Shorten(s.LastError, 160))
	}
	a.print(summaryFormat, strconv.FormatInt(s.ID, 10), s.ReceivedAt.Format("Jan _2 15:04:05"), cmp.Or(s.Provider, "-"),
		capture.Shorten(cmp.Or(s.EventType, "-"), 30), string(s.Verdict), string(s.State), status, strings.Join(rest, " · "))
}

// describeAttempt says on one line what came of an attempt.
func describeAttempt(at *capture.Attempt) string {
	var parts []string
	switch at.Outcome {
	case capture.Replied:
		parts = append(parts, fmt.Sprintf("%d in %s", at.Reply.Status, capture.Elapsed(at.Took)))
	case capture.InFlight:
		parts = append(parts, "no reply yet, outcome unknown")
	default:
		parts = append(parts, at.Error)
	}
	if at.Judgement != "" {
		parts = append(parts, at.Judgement)
	}
	if at.Dropped {
		parts = append(parts, "reply dropped: the sender never heard")
	}
	parts = append(parts, at.Changes...)
	if len(at.Faults) > 0 {
		parts = append(parts, "fault "+strings.Join(at.Faults, ", "))
	}
	return strings.Join(parts, " · ")
}
