package shop

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// YooKassa signs nothing. The shop makes both of the checks that it documents:
// the sender's address, and the payment's status as the API reports it.
type yookassa struct {
	api         string
	credentials string // SHOP_ID:SECRET_KEY
	bugs        bugSet
}

func (y yookassa) verify(r *http.Request, body []byte) (event, error) {
	trusting := y.bugs.has(NoVerify)
	if !trusting && !fromYooKassa(r) {
		return event{}, refuse("not one of YooKassa's addresses")
	}
	var n struct {
		Event  string
		Object json.RawMessage
	}
	var object struct{ ID string }
	if json.Unmarshal(body, &n) != nil || json.Unmarshal(n.Object, &object) != nil || object.ID == "" {
		return event{}, refuse("not a YooKassa notification")
	}
	// Checking before storing keeps a forgery from using up the real event's id.
	if notified, isPayment := strings.CutPrefix(n.Event, "payment."); isPayment && !trusting {
		status, err := y.status(r.Context(), object.ID)
		if err != nil {
			return event{}, err
		}
		movedOn := notified == "waiting_for_capture" && (status == "succeeded" || status == "canceled")
		if status != notified && !movedOn {
			return event{}, refuse("the API says that the payment is " + status)
		}
	}
	// There is no event id, but a payment enters each status only once.
	return event{provider: "yookassa", id: n.Event + ":" + object.ID, kind: n.Event, object: n.Object}, nil
}

// fromYooKassa expects one reverse proxy on this machine. Only the last
// X-Forwarded-For entry is that proxy's word; the caller wrote any others.
func fromYooKassa(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	source := peer.Addr()
	if source.IsLoopback() {
		hops := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
		source, _ = netip.ParseAddr(strings.TrimSpace(hops[strings.LastIndex(hops, ",")+1:]))
	}
	return slices.ContainsFunc([]string{
		"185.71.76.0/27", "185.71.77.0/27", "77.75.153.0/25", "77.75.154.128/25",
		"77.75.156.11/32", "77.75.156.35/32", "2a02:5180::/32",
	}, func(network string) bool { return netip.MustParsePrefix(network).Contains(source.Unmap()) })
}

func (y yookassa) status(ctx context.Context, id string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	api := cmp.Or(y.api, "https://api.yookassa.ru/v3")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, api+"/payments/"+url.PathEscape(id), nil)
	if err != nil {
		return "", err
	}
	shopID, key, _ := strings.Cut(y.credentials, ":")
	req.SetBasicAuth(shopID, key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return "", refuse("the API knows no such payment")
	}
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the API answered %s", resp.Status)
	}
	var current struct{ Status string }
	err = json.NewDecoder(io.LimitReader(resp.Body, maxBody)).Decode(&current)
	return current.Status, err
}

func yookassaPayment(e event) (payment, error) {
	status := map[string]string{
		"payment.waiting_for_capture": authorised,
		"payment.canceled":            canceled,
		"payment.succeeded":           paid,
	}[e.kind]
	if status == "" {
		return payment{}, nil
	}
	var object struct {
		ID     string
		Amount struct{ Value string }
	}
	err := json.Unmarshal(e.object, &object)
	return payment{id: object.ID, amount: object.Amount.Value, status: status}, err
}
