package app

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/storage"
	"fyne.io/fyne/v2/test"

	"github.com/hookdrill/hookdrill/app/words"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/datadir"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/metrics"
	"github.com/hookdrill/hookdrill/internal/process"
)

// mounted is a window drawn in memory over a real engine, with the test as its UI thread.
type mounted struct {
	*ui
	t     *testing.T
	tasks chan func()
	notes chan string
}

// notifying hands the test the desktop notifications.
type notifying struct {
	fyne.App
	notes chan string
}

func (a notifying) SendNotification(n *fyne.Notification) { a.notes <- n.Content }

func mountInMemory(t *testing.T) *mounted {
	t.Setenv("HOOKDRILL_KEYRING", "off")
	session := control.Open(datadir.Dir(t.TempDir()))
	t.Cleanup(func() { session.Close() })
	e, err := session.Own(t.Context(), nil)
	if err == nil {
		err = e.Listen(engine.ListenRequest{Addr: "127.0.0.1:0"})
	}
	if err != nil {
		t.Fatal(err)
	}
	m := &mounted{t: t, tasks: make(chan func(), 1000), notes: make(chan string, 100)}
	a := notifying{test.NewTempApp(t), m.notes}
	if m.ui, err = mount(a, a.NewWindow(""), Options{Session: session, Words: &words.Words{}, Post: func(task func()) { m.tasks <- task }}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.unmount(); err != nil {
			t.Error(err)
		}
	})
	return m
}

func (m *mounted) until(what string, done func() bool) {
	m.t.Helper()
	for deadline := time.After(2 * time.Minute); !done(); {
		select {
		case task := <-m.tasks:
			task()
		case <-deadline:
			m.t.Fatalf("waited in vain for %s; the messages are %+v", what, m.toasts)
		}
	}
}

func (m *mounted) drop(name, content string) {
	path := filepath.Join(m.t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.t.Fatal(err)
	}
	m.dropped(fyne.Position{}, []fyne.URI{storage.NewFileURI(path)})
}

func TestADroppedFileIsImportedOrItsMistakeIsShown(t *testing.T) {
	m := mountInMemory(t)
	m.drop("request.txt", "POST /hook HTTP/1.1\r\nHost: a.example\r\nContent-Length: 2\r\n\r\n{}")
	m.until("the capture", func() bool { return m.captures.detail.record != nil })
	if r := m.captures.detail.record; r.Target != "/hook" || string(r.Request.Body) != "{}" {
		t.Errorf("it shows %+v", r.Request)
	}
	m.drop("photo.png", "\x89PNG\x00")
	m.until("the error", func() bool {
		return slices.ContainsFunc(m.toasts, func(t toast) bool { return strings.Contains(t.text, "photo.png") })
	})
}

func TestADroppedTomlRunsNothingUntilItIsAllowed(t *testing.T) {
	m := mountInMemory(t)
	m.drop("hookdrill.toml", "[[process]]\nname = \"app\"\nrun = \"serve\"\n")
	m.until("the question", func() bool { return m.topDialog() != nil })
	m.spareKey(&fyne.KeyEvent{Name: fyne.KeyReturn})
	if status, err := m.session.Status(t.Context(), engine.StatusRequest{}); err != nil || status.File != "" || m.topDialog().work.busy() {
		t.Fatalf("the file was opened unasked: %q, %v", status.File, err)
	}
	test.Tap(m.topDialog().confirm)
	m.until("its process", func() bool { return len(m.status.Processes) == 1 })
	if state := m.status.Processes[0].State; state != process.Stopped {
		t.Errorf("the process is %s", state)
	}
}

func TestAnAlertReachesTheDesktop(t *testing.T) {
	app := httptest.NewServer(http.NotFoundHandler())
	defer app.Close()
	m, ctx := mountInMemory(t), t.Context()
	err := errors.Join(
		m.session.SaveEndpoint(ctx, config.Endpoint{Name: "held", Path: "/", Forward: app.URL, Mode: config.Queue}),
		m.session.PauseDelivery(ctx, true), m.session.SetThresholds(ctx, metrics.Thresholds{Age: time.Nanosecond}))
	_, sendErr := m.session.Send(ctx, engine.SendRequest{}, func(engine.Replayed) {})
	if err := errors.Join(err, sendErr); err != nil {
		t.Fatal(err)
	}
	m.until("the notification", func() bool { return len(m.notes) > 0 && m.frame.alerts.Visible() })
	if note := <-m.notes; !strings.Contains(note, "has been waiting") {
		t.Errorf("it says %q", note)
	}
}
