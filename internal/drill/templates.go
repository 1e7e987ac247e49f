package drill

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/tomlfile"
)

const (
	maxRecorded  = 64 << 20 // bytes of bodies that are kept from a capture file
	maxTemplates = 10
	maxStory     = 8
)

// findTemplates picks what events are made from: the sample, or the first
// recorded event of each type.
func (p *plan) findTemplates() error {
	if p.settings.Captures != "" {
		if err := p.readRecorded(); err != nil {
			return fmt.Errorf("captures: %w", err)
		}
	} else if p.provider == nil {
		return fmt.Errorf("endpoint %q needs a provider, so that drills can make its events", p.endpoint.Name)
	} else {
		sample, err := p.provider.Sample(p.settings.Event, freshRandom(), time.Now())
		if err != nil {
			return err
		}
		p.templates = []capture.Request{sample}
	}
	for _, template := range p.templates {
		renewed, err := p.provider.Renew(template, provider.NewRenewal(freshRandom()))
		if err != nil {
			return fmt.Errorf("cannot give the event new ids: %w", err)
		}
		if p.provider.Identify(&renewed) == p.provider.Identify(&template) && !p.places(eventID) && !p.places(objectID) {
			return fmt.Errorf(`no id is known in this %s event, so a probe could not tell one from another; `+
				`say where one goes, with a line such as set = { "id" = "{event_id}" } under [drill]`, p.provider.Title())
		}
	}
	return nil
}

func (p *plan) readRecorded() error {
	file, err := os.Open(tomlfile.Resolve(p.File.Dir, p.settings.Captures))
	if err != nil {
		return err
	}
	defer file.Close()
	size, seen, types := 0, map[string]bool{}, map[string]bool{}
	for record, err := range capturefile.Read(file) {
		if err != nil {
			return fmt.Errorf("%s: %w", p.settings.Captures, err)
		}
		about, ok := p.usable(record)
		if !ok || seen[about.EventID] && about.EventID != "" {
			continue
		}
		seen[about.EventID] = true
		if size += len(record.Request.Body); size > maxRecorded {
			return fmt.Errorf("%s holds more than %s of events; export only those to drill with", p.settings.Captures, capture.ByteSize(maxRecorded))
		}
		p.recorded = append(p.recorded, record.Request)
		wanted := p.settings.Event == "" || p.settings.Event == about.EventType
		if wanted && !types[about.EventType] && len(p.templates) < maxTemplates {
			types[about.EventType] = true
			p.templates = append(p.templates, record.Request)
		}
	}
	if len(p.templates) > 0 {
		return nil
	}
	kind := "known provider's"
	if p.provider != nil {
		kind = p.provider.Name()
	}
	if p.settings.Event != "" {
		kind += " " + p.settings.Event
	}
	return fmt.Errorf("%s holds no %s event that is whole and was not refused", p.settings.Captures, kind)
}

// usable leaves out what must not be signed afresh, and what is not this
// provider's. An endpoint with no provider takes that of the first good event.
func (p *plan) usable(record *capture.Record) (capture.Event, bool) {
	if record.Refused || record.Incomplete || record.Verdict == capture.Invalid {
		return capture.Event{}, false
	}
	in := provider.Input{Request: &record.Request, At: record.ReceivedAt}
	sender := p.Catalog.Examine(in).Provider
	if named, err := p.Catalog.Get(record.Provider); err == nil {
		sender = named
	}
	if sender == nil {
		sender = p.provider
	}
	if sender == nil || p.provider != nil && sender.Name() != p.provider.Name() || sender.Answer(in, capture.Valid).Handshake {
		return capture.Event{}, false
	}
	p.provider = sender
	return sender.Identify(&record.Request), true
}

// story returns the events of one object in their natural order: those recorded
// for the template's object, or else the provider's samples.
func (p *plan) story() ([]capture.Request, error) {
	about := p.provider.Identify(&p.templates[0])
	story := slices.DeleteFunc(slices.Clone(p.recorded), func(req capture.Request) bool {
		return about.ObjectID == "" || p.provider.Identify(&req).ObjectID != about.ObjectID
	})
	if len(story) > 1 {
		return story[max(0, len(story)-maxStory):], nil
	}
	return p.provider.Story(about.EventType, freshRandom(), time.Now())
}
