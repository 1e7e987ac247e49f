package engine

import (
	"fmt"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/provider"
)

// An Edit changes what is sent. The capture itself never changes.
type Edit struct {
	ReplaceBody bool
	Body        []byte
	Set         []string // path=value, in a JSON or form body
	Headers     []string // "Name: value"; "Name:" removes the header
}

// apply returns the edited request and a line for each change. The lines name
// what was changed but not to what, which may be a credential.
func (edit *Edit) apply(req capture.Request) (_ capture.Request, changes []string, err error) {
	if edit.ReplaceBody {
		if len(edit.Body) > capture.MaxBody {
			return req, nil, fmt.Errorf("the new body is larger than %s", capture.ByteSize(capture.MaxBody))
		}
		req.Body, changes = edit.Body, append(changes, "body replaced")
	}
	for _, assignment := range edit.Set {
		path, value, ok := strings.Cut(assignment, "=")
		if !ok || path == "" {
			return req, nil, fmt.Errorf("%q must be path=value, such as data.object.amount=500", assignment)
		}
		if req, err = provider.Set(req, path, value); err != nil {
			return req, nil, err
		}
		changes = append(changes, "set "+path)
	}
	for _, line := range edit.Headers {
		name, value, ok := strings.Cut(line, ":")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !ok || name == "" {
			return req, nil, fmt.Errorf(`a header must be "Name: value", or "Name:" to remove it; %q is neither`, capture.Shorten(name, 40))
		}
		if value == "" {
			req.Headers, changes = req.Headers.Without(name), append(changes, "removed header "+name)
		} else {
			req.Headers, changes = req.Headers.With(name, value), append(changes, "set header "+name)
		}
	}
	return req, changes, nil
}
