package engine

import (
	"iter"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// readAheadBytes is how much of the bodies is read while others are being worked on.
const readAheadBytes = 256 << 10

// readAhead yields the same records, reading the next while the caller works on
// the last. Nothing is read beside a large one.
func readAhead(records iter.Seq2[*capture.Record, error]) iter.Seq2[*capture.Record, error] {
	return func(yield func(*capture.Record, error) bool) {
		batches, stop := make(chan []*capture.Record), make(chan struct{})
		var err error
		go func() {
			defer close(batches)
			err = sendBatches(records, batches, stop)
		}()
		defer func() {
			close(stop)
			for range batches { // waits for the reader
			}
		}()
		for batch := range batches {
			for i, r := range batch {
				if batch[i] = nil; !yield(r, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func sendBatches(records iter.Seq2[*capture.Record, error], batches chan<- []*capture.Record, stop <-chan struct{}) error {
	send := func(batch []*capture.Record) bool {
		select {
		case batches <- batch:
			return true
		case <-stop:
			return false
		}
	}
	var batch []*capture.Record
	size := 0
	for r, err := range records {
		if err != nil {
			return err
		}
		batch, size = append(batch, r), size+recordCost+len(r.Request.Body)
		for i := range r.Attempts {
			size += recordCost + len(r.Attempts[i].Reply.Body)
		}
		if size < readAheadBytes {
			continue
		}
		// An empty batch is taken only once the one before it has been used.
		if !send(batch) || size > 4*readAheadBytes && !send(nil) {
			return nil
		}
		batch, size = nil, 0
	}
	send(batch)
	return nil
}
