package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookdrill/hookdrill/internal/metrics"
)

const pruneEvery = time.Minute

// keepHouse does the periodic work of a listening engine.
func (e *Engine) keepHouse() {
	e.spawn(func() {
		for more := true; more; more = sleep(e.ctx, pruneEvery) {
			if _, err := e.prune(e.ctx); err != nil && e.ctx.Err() == nil {
				e.trouble(err)
			}
		}
	})
	var before metrics.Queue
	var lastID int64
	for sleep(e.ctx, metrics.Step) {
		queue := e.queueFigures()
		e.metrics.Sample(time.Now(), queue.Waiting)
		e.raiseAlerts(queue)
		if queue.Waiting != before.Waiting || queue.Dead != before.Dead {
			e.watchers.changed() // a status may have shown a cached count
		}
		extent, err := e.archive.Extent()
		// A flood is indexed in the store's own large batches; anything less, now.
		if err == nil && extent.LastID-lastID < 256 {
			err = e.writer.Index()
		}
		if err != nil {
			e.trouble(err)
		}
		before, lastID = queue, extent.LastID
	}
}

// raiseAlerts announces each alert once, when it begins to hold.
func (e *Engine) raiseAlerts(queue metrics.Queue) {
	saved, own := e.current().settings.Thresholds, e.listening().thresholds
	alerts := e.metrics.Alerts(time.Now(), queue, metrics.Thresholds{
		Age: cmp.Or(own.Age, saved.Age), Percent5xx: cmp.Or(own.Percent5xx, saved.Percent5xx),
	})
	e.mu.Lock()
	before := e.alerts
	e.alerts = alerts
	e.mu.Unlock()
	for _, a := range alerts {
		if !slices.ContainsFunc(before, func(old metrics.Alert) bool { return old.Kind == a.Kind }) {
			e.notify(Alert, a.Text)
		}
	}
	if !slices.Equal(before, alerts) {
		e.watchers.changed()
	}
}
