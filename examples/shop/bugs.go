package shop

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Bug is a classic mistake, switched on by naming it in SHOP_BUGS.
type Bug string

// The bugs.
const (
	WrongReply      Bug = "wrong-reply"       // answers in a way that the provider counts as a failure
	SwallowErrors   Bug = "swallow-errors"    // answers 200 although the event was not stored
	NoDedupe        Bug = "no-dedupe"         // takes every delivery for a new event
	SkipBacklog     Bug = "skip-backlog"      // the worker starts from the newest job
	NoVerify        Bug = "no-verify"         // believes whoever calls
	NoSweeper       Bug = "no-sweeper"        // never looks for events that missed the queue
	CheckThenInsert Bug = "check-then-insert" // looks for a duplicate, then inserts, with no unique key
	AckFirst        Bug = "ack-first"         // answers, then stores
	SplitCommit     Bug = "split-commit"      // ships and marks the event done in two transactions
	MemoryDedupe    Bug = "memory-dedupe"     // keeps the ids that it has seen in memory only
	LastWriteWins   Bug = "last-write-wins"   // lets an older event overwrite an order's status
	NoTimestamp     Bug = "no-timestamp"      // checks Stripe's signature but not its age
	BlockOnError    Bug = "block-on-error"    // retries a failing job for ever, ahead of all others
	ShedLoad        Bug = "shed-load"         // answers 200 to what it is too busy to store
)

// Catchers gives, for each bug, the drill that catches it.
func Catchers() map[Bug]string {
	return map[Bug]string{
		WrongReply: "deliver", SwallowErrors: "storage-down", NoDedupe: "lost-reply", SkipBacklog: "worker-stopped",
		NoVerify: "forged", NoSweeper: "undispatched", CheckThenInsert: "duplicates", AckFirst: "kill-after-ack",
		SplitCommit: "kill-sweep", MemoryDedupe: "kill-sweep", LastWriteWins: "out-of-order", NoTimestamp: "stale",
		BlockOnError: "poison", ShedLoad: "burst",
	}
}

// slowCall stands for the call to a warehouse or mail service that, in a real
// shop, sits in the gap that a bug leaves open.
const slowCall = 300 * time.Millisecond

type bugSet []Bug

func (s bugSet) has(b Bug) bool { return slices.Contains(s, b) }

func parseBugs(list string) (bugSet, error) {
	var bugs bugSet
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if _, known := Catchers()[Bug(name)]; !known {
			return nil, fmt.Errorf("SHOP_BUGS names an unknown bug, %q", name)
		}
		bugs = append(bugs, Bug(name))
	}
	return bugs, nil
}
