package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/forward"
	"github.com/hookdrill/hookdrill/internal/scrub"
)

// An ExportRequest says which captures to write, and how.
type ExportRequest struct {
	Selection
	// LastID leaves out later captures, so that an export holds no more than its preview showed.
	LastID int64
	Format capturefile.Format // "" follows the file's ending, or is Hookdrill's own

	Redact      bool     // replace personal data with pseudonyms
	RedactPaths []string // further body fields to replace
	Secrets     []string // to drop besides those that the data folder knows

	To string // where curl commands send to; "" is the captured URL

	through *config.Endpoint // To is its target, and a path follows its prefix there
}

// A Preview says what an export holds.
type Preview struct {
	scrub.Report
	Format  capturefile.Format `json:"format"`
	Bytes   int64              `json:"bytes"` // of the file
	LastID  int64              `json:"last_id"`
	LeftOut int                `json:"left_out"` // incomplete captures, which the format cannot mark
	Binary  int                `json:"binary"`   // bodies that HAR holds only as Base64
}

// Summary says in one line how much the export holds.
func (p Preview) Summary() string {
	parts := []string{capture.Count(p.Captures, "capture")}
	if p.Attempts > 0 {
		parts = append(parts, capture.Count(p.Attempts, "attempt"))
	}
	if p.Notes > 0 {
		parts = append(parts, capture.Count(p.Notes, "note"))
	}
	return strings.Join(append(parts, capture.ByteSize(p.Bytes)), ", ")
}

// HoldsPersonalData reports whether personal data was found and left in.
func (p Preview) HoldsPersonalData() bool {
	return slices.ContainsFunc(p.Findings, func(f scrub.Finding) bool { return !f.Removed })
}

// Warnings are what the sender should know besides the findings.
func (p Preview) Warnings() (warnings []string) {
	for _, w := range []struct {
		count int
		text  string
	}{
		{p.Altered, "%s marked as altered; where signed bytes changed, replay with a secret to sign afresh."},
		{p.LeftOut, "%s left out: an incomplete body cannot be written as a request to send."},
		{p.Binary, "%s with a binary body, which HAR holds as Base64; only Hookdrill will restore it."},
	} {
		if w.count > 0 {
			warnings = append(warnings, fmt.Sprintf(w.text, capture.Count(w.count, "capture")))
		}
	}
	return warnings
}

// PreviewExport says what an export would hold, and writes nothing.
func (a *Archive) PreviewExport(ctx context.Context, req ExportRequest) (Preview, error) {
	return a.ExportTo(ctx, req, io.Discard)
}

// Export writes a file that only its owner can read, whole or not at all.
// review, if given, sees the preview before the file appears; its error cancels the export.
func (a *Archive) Export(ctx context.Context, req ExportRequest, path string, review func(Preview) error) (p Preview, err error) {
	if req.Format == "" {
		if req.Format, err = capturefile.FormatOf(path); err != nil {
			return p, err
		}
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return p, fmt.Errorf("%s is there already and is not an ordinary file", path)
	}
	err = datadir.Replace(path, func(f *os.File) error {
		if p, err = a.ExportTo(ctx, req, f); err != nil || review == nil {
			return err
		}
		return review(p)
	})
	return p, err
}

// ExportTo streams an export, with credentials dropped.
func (a *Archive) ExportTo(ctx context.Context, req ExportRequest, w io.Writer) (Preview, error) {
	p := Preview{Format: cmp.Or(req.Format, capturefile.Hookdrill)}
	scrubber, err := a.scrubber(req)
	if err != nil {
		return p, err
	}
	readdress, err := readdresser(req, p.Format)
	if err != nil {
		return p, err
	}
	out, err := capturefile.NewWriter(&countingWriter{w, &p.Bytes}, p.Format)
	if err != nil {
		return p, err
	}
	for r, err := range readAhead(a.reader.Records(a.selected(ctx, req.Selection))) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return p, err
		}
		if req.LastID > 0 && r.ID > req.LastID {
			continue
		}
		p.LastID = max(p.LastID, r.ID)
		clean := scrubber.Record(p.Format.Trim(r))
		if err = readdress(clean); err == nil {
			err = out.Write(clean)
		}
		switch {
		case errors.Is(err, capturefile.ErrIncomplete):
			p.LeftOut++
		case err != nil:
			return p, fmt.Errorf("capture %d: %w", r.ID, err)
		case p.Format == capturefile.HAR && capturefile.NeedsBase64(clean.Request.Body):
			p.Binary++
		}
	}
	p.Report = scrubber.Report()
	switch p.Captures -= p.LeftOut; {
	case p.Captures == 0 && p.LeftOut > 0:
		return p, fmt.Errorf("nothing to export: %w", capturefile.ErrIncomplete)
	case p.Captures == 0:
		return p, errors.New("nothing to export: no capture matches")
	case len(p.UnusedPaths) > 0:
		// A mistyped path would let the field out.
		return p, fmt.Errorf("nothing was exported, because no capture has the field to redact: %s", strings.Join(p.UnusedPaths, ", "))
	}
	return p, out.Close()
}

type countingWriter struct {
	io.Writer
	total *int64
}

func (w *countingWriter) Write(b []byte) (int, error) {
	n, err := w.Writer.Write(b)
	*w.total += int64(n)
	return n, err
}

// readdresser points curl commands at a URL, as a replay would go there.
func readdresser(req ExportRequest, format capturefile.Format) (func(*capture.Record) error, error) {
	if req.To == "" {
		return func(*capture.Record) error { return nil }, nil
	}
	if format != capturefile.Curl {
		return nil, errors.New("only curl commands can be given an address to send to")
	}
	target, err := forward.ParseTarget(req.To)
	return func(r *capture.Record) error {
		url, err := target.ForReplay(r.Request.Target)
		if req.through != nil {
			url, err = (&endpoint{Endpoint: *req.through, target: target}).urlFor(r.Request.Target)
		}
		if err == nil {
			r.Request.Host = ""
			capturefile.SetURL(r, url)
		}
		return err
	}, err
}

// Curl returns a command that sends one capture, without its credentials, to where
// an endpoint would forward it, or if that has no target, to where it was captured.
func (a *Archive) Curl(id int64, through config.Endpoint) (string, error) {
	var text strings.Builder
	req := ExportRequest{IDs: []int64{id}, Format: capturefile.Curl, To: through.Forward, through: &through}
	_, err := a.ExportTo(context.Background(), req, &text)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// scrubber returns a Scrubber that knows every secret of the data folder.
func (a *Archive) scrubber(req ExportRequest) (*scrub.Scrubber, error) {
	catalog, errCatalog := a.Catalog()
	secrets, errSecrets := a.Secrets()
	prints, errPrints := a.prints()
	if err := errors.Join(errCatalog, errSecrets, errPrints); err != nil {
		return nil, fmt.Errorf("find out which secrets to drop: %w", err)
	}
	for _, s := range secrets {
		prints = append(prints, scrub.Prints(s.Value)...)
	}
	for _, value := range req.Secrets {
		prints = append(prints, scrub.Prints(value)...)
	}
	places := catalog.Credentials()
	o := scrub.Options{
		Secrets: prints, Headers: places.Headers, Query: places.Query, Fields: places.Fields,
		Redact: req.Redact, Paths: req.RedactPaths,
	}
	if o.Redact || len(o.Paths) > 0 {
		var err error
		if o.Key, err = a.pseudonymKey(); err != nil {
			return nil, err
		}
	}
	return scrub.New(o), nil
}
