package capturefile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/payload"
)

// fromNgrok converts one request from the ngrok agent's /api/requests/http.
func fromNgrok(v gjson.Result) (*capture.Record, error) {
	raw, err := base64.StdEncoding.DecodeString(v.Get("request.raw").Str)
	if err != nil {
		return nil, errors.New("request.raw is not Base64")
	}
	r, err := parseRaw(newInput(bytes.NewReader(raw), min(len(raw)+1, maxLine)), false)
	if err != nil {
		return nil, fmt.Errorf("request.raw: %w", err)
	}
	if r.ReceivedAt, err = parseTime(v.Get("start").Str); err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	r.Source = parseSource(v.Get("remote_addr").Str)
	reply, _ := base64.StdEncoding.DecodeString(v.Get("response.raw").Str)
	took := time.Duration(v.Get("duration").Int())
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(reply)), nil)
	if err != nil {
		addReply(r, capture.Reply{Status: int(v.Get("response.status_code").Int()), Cut: true}, took)
		return r, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	addReply(r, keptReply(capture.Reply{
		Status: response.StatusCode, Headers: capture.HeadersFrom(response.Header), Body: body, Cut: err != nil,
	}), took)
	return r, nil
}

// fromWebhookSite converts one request from webhook.site's API. E-mail and DNS
// captures, which share its list, give nil.
func fromWebhookSite(v gjson.Result) (*capture.Record, error) {
	if kind := v.Get("type").Str; kind != "" && kind != "web" {
		return nil, nil
	}
	r := &capture.Record{}
	r.Request.Method, r.Source = v.Get("method").Str, parseSource(v.Get("ip").Str)
	err := eachHeader(v.Get("headers"), func(name, value string) {
		// PHP lists these two, empty, when the request had neither.
		if value != "" || name != "content-length" && name != "content-type" {
			addHeader(&r.Request, name, value)
		}
	})
	if err != nil {
		return nil, err
	}
	if address := v.Get("url").Str; !SetURL(r, address) {
		return nil, fmt.Errorf("%s is not an http or https URL", brief(address))
	}
	if r.ReceivedAt, err = parseTime(v.Get("created_at").Str); err != nil {
		return nil, fmt.Errorf("created_at: %w", err)
	}
	if id := v.Get("uuid").Str; id != "" {
		r.UID = checksum([]byte(id))[:24]
	}
	size := declaredLength(r.Request.Headers)
	if text := v.Get("content").Str; text != "" || !payload.IsMultipart(r.Request.Headers) {
		setTextBody(r, []byte(text), size)
		return r, nil
	}
	var params []param
	v.Get("request").ForEach(func(name, value gjson.Result) bool {
		params = append(params, param{name: name.Str, value: value.String()})
		return len(params) <= payload.MaxParts
	})
	err = rebuildBody(r, params)
	if strings.Contains(v.Get("files").Raw, `"filename"`) {
		markIncomplete(r, size)
	}
	return r, err
}
