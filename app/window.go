// Package app is Hookdrill's window: a thin front over a control.Session.
//
// Everything here runs on the UI thread except what is handed to load, fetch,
// do, attempt or runJob, which is the only place where I/O may happen.
package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"

	"github.com/hookdrill/hookdrill/app/theme"
	w "github.com/hookdrill/hookdrill/app/widgets"
	"github.com/hookdrill/hookdrill/app/words"
	"github.com/hookdrill/hookdrill/internal/control"
	"github.com/hookdrill/hookdrill/internal/engine"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/scrub"
	"github.com/hookdrill/hookdrill/internal/tunnel"
)

const (
	tickEvery  = 100 * time.Millisecond
	probeEvery = 2 * time.Second

	// While more than floodCaptures arrive between two looks, nobody can read
	// the list, so it is redrawn only every floodPause.
	floodCaptures = 20
	floodPause    = 500 * time.Millisecond
)

// A page is one of the window's main views.
type page interface {
	content() fyne.CanvasObject
	// mainList returns the list that the arrow keys work on, or nil if none shows.
	mainList() *w.List
	// refresh follows a new status while the page shows. Without news, only time has passed.
	refresh(news bool)
}

func ifShown(list *w.List, parents ...fyne.CanvasObject) *w.List {
	if slices.ContainsFunc(parents, func(o fyne.CanvasObject) bool { return !o.Visible() }) {
		return nil
	}
	return list
}

// The pages, in the order of their tabs.
const (
	pageCaptures = iota
	pageEndpoints
	pageFaults
	pageDrills
	pageOverview
)

// ui is the whole window.
type ui struct {
	*shell
	session *control.Session
	guest   *guest
	archive *engine.Archive
	catalog *provider.Catalog
	status  engine.Status

	memory, remembered memory // as it is, and as last saved
	remembering        loader
	end                context.CancelFunc // of ctx

	frame     *frame
	captures  *capturesPage
	endpoints *endpointsPage
	drills    *drillsPage
	pages     []page

	dirty, ticking   atomic.Bool
	looking          loader
	nextLook, probed time.Time
}

// Options say what a window works with.
type Options struct {
	Session *control.Session
	Words   *words.Words
	Files   []string // to import, or to open if one is a hookdrill.toml
	// Listen has this process listen, unless another does. The window calls it when the one that it had joined ends.
	Listen func(context.Context) error
	Post   func(func()) // runs a function on the UI thread, as fyne.Do does
}

// Mount fills a window and keeps it up to date. It must be called before the
// event loop runs, and the function that it returns after the loop has ended.
func Mount(a fyne.App, window fyne.Window, o Options) (unmount func() error, err error) {
	u, err := mount(a, window, o)
	if err != nil {
		return nil, err
	}
	return u.unmount, nil
}

func mount(a fyne.App, window fyne.Window, o Options) (_ *ui, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	u := &ui{session: o.Session, guest: &guest{session: o.Session}, end: cancel}
	u.shell = &shell{
		Words: o.Words, app: a, window: window, ctx: ctx, post: o.Post, mask: scrub.NewMask(),
		changed: func() { u.dirty.Store(true) }, jobView: w.Row(0), toastView: w.Column(6),
	}
	if u.archive, err = u.session.Archive(ctx); err == nil {
		u.catalog, err = u.archive.Catalog()
	}
	if err == nil {
		u.status, err = u.session.Status(ctx, engine.StatusRequest{Probe: true})
	}
	if err != nil {
		cancel()
		return nil, err
	}
	u.recall()
	u.build()
	for _, path := range o.Files {
		u.take(path)
	}
	u.workers.Go(func() { u.watch(o.Listen) })
	u.workers.Go(u.beat)
	return u, nil
}

func (u *ui) unmount() error {
	u.end()
	u.workers.Wait()
	return errors.Join(u.guest.leave(), u.writeMemory(u.memory))
}

// ShowFailure fills a window with why Hookdrill could not start.
func ShowFailure(a fyne.App, window fyne.Window, text *words.Words, err error) {
	a.Settings().SetTheme(theme.New(theme.System))
	window.SetContent(w.Empty(theme.IconFault, text.T("Hookdrill could not start"), text.Phrase(err.Error()), primary(text.T("Quit"), a.Quit)))
	window.Resize(fyne.NewSize(medium, 320))
}

func (u *ui) build() {
	u.app.Settings().SetTheme(theme.New(u.memory.Theme))
	u.captures, u.endpoints, u.drills = newCapturesPage(u), newEndpointsPage(u), newDrillsPage(u)
	u.pages = []page{u.captures, u.endpoints, newFaultsPage(u), u.drills, newOverviewPage(u)}
	u.frame = newFrame(u)
	u.window.SetPadded(false)
	u.window.SetMainMenu(u.mainMenu())
	u.window.SetContent(u.frame.view)
	u.window.Canvas().SetOnTypedKey(u.spareKey)
	u.window.SetOnDropped(u.dropped)
	u.window.SetCloseIntercept(u.quit)
	u.window.Resize(fyne.NewSize(u.memory.Width, u.memory.Height))
	u.frame.refresh()
	u.frame.tabs.Choose(u.memory.Page)
}

func (u *ui) quit() {
	leave := func() {
		u.remember()
		u.end()
		u.app.Quit()
	}
	if len(u.jobs) == 0 {
		leave()
	} else {
		u.ask(u.T("Quit now?"), u.T("Work is still going on, and quitting cancels it."), u.T("Quit"), leave)
	}
}

// spareKey gets the keys that no widget wanted. Arrows and Escape lead to the page's list.
func (u *ui) spareKey(e *fyne.KeyEvent) {
	if u.window.Canvas().Overlays().Top() != nil {
		u.dialogKey(e)
		return
	}
	switch list := u.page().mainList(); {
	case list == nil:
	case e.Name == fyne.KeyUp || e.Name == fyne.KeyDown:
		list.Focus()
		list.TypedKey(e)
	case e.Name == fyne.KeyEscape:
		list.Focus()
	}
}

func (u *ui) goTo(page int) { u.frame.tabs.Choose(page) }

func (u *ui) page() page { return u.pages[u.frame.tabs.Index()] }

// watch hears of the engine's changes. It only raises a flag for most, so a
// flood of captures cannot flood the UI thread.
func (u *ui) watch(listen func(context.Context) error) {
	for {
		opened := time.Now().Add(-5 * time.Second)
		// However it ends, the owner has gone.
		_ = u.session.Watch(u.ctx, engine.WatchRequest{}, func(c engine.Change) {
			if u.changed(); u.ctx.Err() == nil && (len(c.Notices) > 0 || c.Raise) {
				u.post(func() { u.hear(c, opened) })
			}
		})
		if u.ctx.Err() != nil {
			return
		}
		if err := listen(u.ctx); err != nil {
			u.post(func() { u.fail(err) })
			return
		}
		u.post(func() {
			u.tell(warn(u.T("The hookdrill listen that this window showed has ended, with its tunnel and processes. The window listens now.")), "")
		})
	}
}

func (u *ui) hear(c engine.Change, since time.Time) {
	for _, n := range c.Notices {
		if n.At.After(since) {
			u.notice(n)
		}
	}
	if c.Raise {
		u.window.Show()
		u.window.RequestFocus()
	}
}

func (u *ui) notice(n engine.Notice) {
	text := u.sentence(n.Text)
	switch {
	case n.Level == engine.Alert:
		u.tell(warn(text), "")
		u.spawn(func() func() {
			u.app.SendNotification(fyne.NewNotification("Hookdrill", text))
			return func() {}
		})
	case u.topDialog() != nil && n.Level != engine.Failure, strings.HasPrefix(n.Text, "Fault"):
		// The dialog, or the status bar's count of faults, already says it.
	case n.Level == engine.Failure:
		u.tell(bad(text), "")
	case n.Level == engine.Warning:
		u.tell(warn(text), "")
	default:
		u.tell(neutral(text), "")
	}
}

func (u *ui) beat() {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-u.ctx.Done():
			return
		case <-ticker.C:
			if u.ticking.CompareAndSwap(false, true) {
				u.post(u.tick)
			}
		}
	}
}

func (u *ui) tick() {
	defer u.ticking.Store(false)
	now := time.Now()
	u.ageToasts()
	for _, j := range u.jobs {
		j.refresh()
	}
	u.captures.collect()
	u.drills.collect()
	probe := now.Sub(u.probed) >= probeEvery
	if u.looking.busy() || now.Before(u.nextLook) || !probe && !u.dirty.Load() {
		return
	}
	news := u.dirty.Swap(false)
	if probe {
		u.probed = now
		u.remember()
	}
	load(u.shell, &u.looking, bind(u.session.Status, engine.StatusRequest{Probe: probe}), func(status engine.Status, err error) {
		if err != nil {
			status = u.status
			status.Listening, status.Tunnel = false, tunnel.Status{State: tunnel.Off}
		}
		if status.Stored.LastID-u.status.Stored.LastID > floodCaptures {
			u.nextLook = now.Add(floodPause)
		}
		u.status = status
		u.frame.refresh()
		u.page().refresh(news)
	})
}

// endpoint returns the endpoint with a name, or else the first, or else an empty one.
func (u *ui) endpoint(name string) engine.EndpointStatus {
	all := u.status.Endpoints
	if len(all) == 0 {
		return engine.EndpointStatus{}
	}
	return all[max(0, slices.IndexFunc(all, func(e engine.EndpointStatus) bool { return e.Name == name }))]
}

// provider returns a provider by name, or nil.
func (u *ui) provider(name string) *provider.Provider {
	p, _ := u.catalog.Get(name) // nil stands for an unknown sender
	return p
}

// providerOptions lists the catalogue with the most used providers first.
func (u *ui) providerOptions() []w.Option {
	first := []string{"stripe", "github", "yookassa", "shopify", "telegram", "tbank", "slack", "standard-webhooks"}
	options := make([]w.Option, len(first))
	for _, p := range u.catalog.All() {
		if option, i := (w.Option{Value: p.Name(), Label: p.Title()}), slices.Index(first, p.Name()); i >= 0 {
			options[i] = option
		} else {
			options = append(options, option)
		}
	}
	return slices.DeleteFunc(options, func(o w.Option) bool { return o.Value == "" })
}

func (u *ui) endpointOptions() []w.Option {
	var options []w.Option
	for _, e := range u.status.Endpoints {
		options = append(options, w.Option{Value: e.Name, Label: e.Name})
	}
	return options
}
