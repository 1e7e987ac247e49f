package shop

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"
)

const maxBody = 1 << 20

type handler struct {
	store    *store
	queue    *queue
	bugs     bugSet
	log      *slog.Logger
	inFlight atomic.Int32
}

func (h *handler) serve(ctx context.Context, addr string, providers map[string]verifier) error {
	mux := http.NewServeMux()
	for name, verify := range providers {
		mux.HandleFunc("POST /webhooks/"+name, func(w http.ResponseWriter, r *http.Request) { h.receive(w, r, verify) })
	}
	mux.HandleFunc("GET /status", h.status)
	server := &http.Server{Addr: addr, Handler: mux, ReadTimeout: 30 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

// receive verifies, stores, and only then acknowledges. Any other reply makes
// the provider send the event again.
func (h *handler) receive(w http.ResponseWriter, r *http.Request, verify verifier) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, "unreadable body", http.StatusBadRequest)
		return
	}
	e, err := verify(r, body)
	if err != nil {
		h.log.Warn("not accepted", "error", err)
		if errors.Is(err, errRefused) {
			http.Error(w, "refused", http.StatusBadRequest)
		} else {
			http.Error(w, "cannot verify now", http.StatusServiceUnavailable)
		}
		return
	}

	ctx := context.WithoutCancel(r.Context())
	if h.bugs.has(AckFirst) {
		time.AfterFunc(slowCall, func() { _ = h.accept(ctx, e) })
		return
	}
	if h.bugs.has(ShedLoad) {
		defer h.inFlight.Add(-1)
		if h.inFlight.Add(1) > 10 {
			h.log.Warn("too busy, dropped", "event", e.id)
			return
		}
		time.Sleep(slowCall)
	}
	if err := h.accept(ctx, e); err != nil && !h.bugs.has(SwallowErrors) {
		http.Error(w, "cannot store now", http.StatusServiceUnavailable)
		return
	}
	if h.bugs.has(WrongReply) {
		w.WriteHeader(map[string]int{"yookassa": http.StatusNoContent, "stripe": http.StatusFound}[e.provider])
	}
}

// accept fails only if the event is not safely stored. The queue is a shortcut:
// the worker's sweep finds whatever misses it.
func (h *handler) accept(ctx context.Context, e event) error {
	row, isNew, err := h.store.add(ctx, e)
	if err != nil {
		h.log.Error("not stored", "event", e.id, "error", err)
		return err
	}
	if !isNew {
		h.log.Info("already stored", "event", e.id)
		return nil
	}
	h.log.Info("stored", "event", e.id)
	if err := h.queue.push(ctx, row); err != nil {
		h.log.Warn("not queued", "event", e.id, "error", err)
	}
	return nil
}

// status gives the figures worth an alert.
func (h *handler) status(w http.ResponseWriter, r *http.Request) {
	b, err := h.store.backlog(r.Context())
	if err != nil {
		http.Error(w, "cannot read the store", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(b) // fails only when the caller has gone
}
