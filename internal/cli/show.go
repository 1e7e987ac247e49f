package cli

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/diagnose"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/payload"
)

const shownBody = 16 << 10

func (a *app) showCommand() *cobra.Command {
	var body bool
	var file string
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show one capture with its attempts, and how far its event got",
		Example: `  hookdrill show 12
  hookdrill show 12 -f hookdrill.toml
  hookdrill show 12 --body > event.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID(args[0])
			if err != nil {
				return err
			}
			archive, err := a.session.Archive(cmd.Context())
			if err != nil {
				return err
			}
			r, err := archive.Record(id)
			switch {
			case err != nil:
				return err
			case body:
				return a.writeBody(r)
			}
			d, err := a.session.Diagnose(cmd.Context(), engine.DiagnoseRequest{ID: id, File: file})
			switch {
			case err != nil:
				return err
			case a.json:
				j := recordAsJSON(r)
				j.diagnosisJSON = diagnosisAsJSON(d)
				a.printJSONWithBody(j, r.Request.Body)
			default:
				a.printRecord(r)
				a.printDiagnosis(id, d)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&body, "body", false, "write only the body, byte for byte (to a terminal, with control characters escaped)")
	cmd.Flags().StringVarP(&file, "file", "f", "", "a hookdrill.toml `file` whose probes say whether the event was stored and took effect (default: the running listener's)")
	return cmd
}

func (a *app) writeBody(r *capture.Record) error {
	body := r.Request.Body
	if a.terminal {
		body = []byte(capture.PrintableLines(string(body)))
	}
	if _, err := a.stdout.Write(body); err != nil {
		return err
	}
	if r.Incomplete {
		a.say("This is not the whole body: %s.", r.Reason)
		return errFailed
	}
	return nil
}

type recordJSON struct {
	summaryJSON
	URL      string        `json:"url"`
	Host     string        `json:"host"`
	Proto    string        `json:"proto"`
	Peer     string        `json:"peer,omitzero"`
	Chunked  bool          `json:"chunked"`
	Headers  []headerJSON  `json:"headers"`
	Trailers []headerJSON  `json:"trailers,omitempty"`
	Attempts []attemptJSON `json:"attempts"`
	Timeline []markJSON    `json:"timeline"`
	diagnosisJSON
}

type markJSON struct {
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	Text string    `json:"text"`
}

func recordAsJSON(r *capture.Record) recordJSON {
	j := recordJSON{
		summaryJSON: summaryAsJSON(&r.Summary), URL: r.URL(), Host: r.Request.Host, Proto: r.Request.Proto, Peer: r.Peer,
		Chunked: r.Request.Chunked, Headers: headersAsJSON(r.Request.Headers), Trailers: headersAsJSON(r.Request.Trailers),
	}
	for i := range r.Attempts {
		j.Attempts = append(j.Attempts, attemptAsJSON(&r.Attempts[i]))
	}
	for _, m := range r.Marks {
		j.Timeline = append(j.Timeline, markJSON(m))
	}
	return j
}

func (a *app) printRecord(r *capture.Record) {
	field := func(name, value string) {
		if value != "" {
			a.print("%-10s %s", name, value)
		}
	}
	verdict := string(r.Verdict)
	if r.Foreign {
		verdict += " (the exporter's verdict, not checked here)"
	}
	from := "source unknown"
	if r.Source.IsValid() {
		from = "from " + r.Source.String()
	}
	field("Capture", fmt.Sprintf("%d, %s, via %s, %s", r.ID, r.ReceivedAt.Format("2006-01-02 15:04:05.000 MST"), r.Via, from))
	field("Verdict", verdict+": "+r.Reason)
	field("Endpoint", r.Endpoint)
	field("Provider", cmp.Or(r.Provider, "not recognised"))
	field("Event", r.EventType)
	field("Event id", r.EventID)
	field("Object", r.ObjectID)
	if r.DuplicateOf != 0 {
		field("Repeat of", fmt.Sprint(r.DuplicateOf))
	}
	if r.Answered != 0 {
		field("Answered", fmt.Sprintf("%d, by Hookdrill", r.Answered))
	}
	field("State", string(r.State))
	field("Last error", r.LastError)
	field("Next", r.NextAction(time.Now()))
	field("Note", r.Note)
	field("Tags", strings.Join(r.Tags, ", "))

	a.print("\n%s %s %s\nHost: %s", r.Request.Method, r.Request.Target, r.Request.Proto, r.Request.Host)
	for _, h := range r.Request.Headers {
		a.print("%s: %s", h.Name, h.Value)
	}
	if r.Request.Chunked {
		a.print("(the body arrived in chunks)")
	}
	a.printBody("", r.Request.Body, shownBody)

	for i := range r.Attempts {
		at := &r.Attempts[i]
		a.print("\nAttempt %d, %s, %s, to %s", at.Number, at.Kind, at.StartedAt.Format(preciseTime), at.URL)
		if at.Who != "" {
			a.print("  by %s", strings.TrimSuffix(at.Who+": "+at.Why, ": "))
		}
		a.print("  %s", describeAttempt(at))
		a.printReply(at.Reply)
	}
	if len(r.Marks) > 0 {
		a.print("\nTimeline")
	}
	for _, m := range r.Marks {
		a.print("  %s  %-8s %s", m.At.Format(preciseTime), m.Kind, m.Text)
	}
}

// printReply shows who answered and how the body begins, indented.
func (a *app) printReply(reply capture.Reply) {
	if by := diagnose.AnsweredBy(reply); by.Kind != "" {
		a.print("  answered by %s", by.String())
	}
	// An error page starts with screens of styles.
	if payload.MediaType(reply.Headers) == "text/html" && bytes.HasPrefix(bytes.TrimSpace(reply.Body), []byte("<")) {
		a.print("  %s", diagnose.Excerpt(reply))
	} else {
		a.printBody("  ", reply.Body, shownBody/8)
	}
}

func (a *app) printBody(indent string, body []byte, limit int) {
	if len(body) == 0 {
		return
	}
	shown := body[:min(len(body), limit)]
	var pretty bytes.Buffer
	switch {
	case !utf8.Valid(body):
		shown = body[:min(len(body), limit/16)]
		pretty.WriteString(hex.Dump(shown))
	case bytes.Count(shown, []byte("["))+bytes.Count(shown, []byte("{")) > 500 || json.Indent(&pretty, shown, "", "  ") != nil:
		pretty.Write(shown)
	}
	if indent == "" {
		a.print("")
	}
	for line := range strings.Lines(pretty.String()) {
		a.print("%s%s", indent, strings.TrimRight(line, "\r\n"))
	}
	if len(shown) < len(body) {
		a.print("%s… %s in all", indent, capture.ByteSize(int64(len(body))))
	}
}
