package payload_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/hookdrill/hookdrill/internal/payload"
)

func TestABodyWrittenInPiecesIsOneJSONString(t *testing.T) {
	body := []byte("a" + strings.Repeat("\"Иван\"\n😀", 20_000))
	quoted := func(asBase64 bool) []byte {
		text := []byte{'"'}
		for piece := range payload.InJSON(body, asBase64) {
			text = append(text, piece...)
		}
		return append(text, '"')
	}
	var text string
	var binary []byte
	if err := errors.Join(json.Unmarshal(quoted(false), &text), json.Unmarshal(quoted(true), &binary)); err != nil || text != string(body) || !bytes.Equal(binary, body) {
		t.Errorf("the body came back changed: %v", err)
	}
}

func TestMembers(t *testing.T) {
	for text, want := range map[string]string{
		` { "a" : [1, 2], "\u0062":"x", "a":null }`: `a=[1, 2];b="x";a=null;`,
		`[ {}, "]" ]`: `={};="]";`, `{"a":1,"b":`: `a=1;`, `"a"`: "", ``: "",
	} {
		got := ""
		for name, value := range payload.Members([]byte(text)) {
			got += name + "=" + string(value) + ";"
		}
		if got != want {
			t.Errorf("%s gave %s", text, got)
		}
	}
}
