//go:build linux

package main

import (
	"time"

	"fyne.io/fyne/v2"
)

type taskTimer struct{ tasks []time.Duration }

func (t *taskTimer) post(f func()) { fyne.Do(f) }
func (t *taskTimer) take() any     { return t.tasks }
