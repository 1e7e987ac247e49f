package capturefile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

// An entry is a key with its whole value, which may run over several lines.
type entry struct {
	line  int
	key   string
	value []byte
}

// A nativeReader builds records from the lines of a .hookdrill file.
type nativeReader struct {
	emit    func(*capture.Record) error
	pending entry

	record *capture.Record // nil between captures
	start  int             // the line of its "capture"
	sum    entry
	spent  int
	fields []field // of the section being read
	seen   uint64  // which of them have been given
}

func readNative(in *input, emit func(*capture.Record) error) error {
	r := &nativeReader{emit: emit}
	for number := 1; ; number++ {
		line, err := in.nextLine()
		if err != nil {
			return &LineError{number, err}
		}
		if len(line) == 0 {
			break
		}
		if err := r.readLine(number, line); err != nil {
			return err
		}
	}
	err := r.flush()
	if err == nil && r.record != nil {
		return &LineError{r.pending.line, fmt.Errorf("the file is cut short: the capture from line %d has no end", r.start)}
	}
	return err
}

func (r *nativeReader) readLine(number int, line []byte) error {
	line = bytes.Trim(line, " \t\r\n")
	if len(line) == 0 || line[0] == '#' {
		return nil
	}
	key, text, _ := bytes.Cut(line, []byte(" "))
	continues := len(key) == 1 && (key[0] == '|' || key[0] == '+')
	if !continues {
		if err := r.flush(); err != nil {
			return err
		}
		r.pending = entry{line: number, key: string(key)}
		r.spent += lineCost
	}
	before := len(r.pending.value)
	if continues && key[0] == '|' {
		r.pending.value = append(r.pending.value, '\n')
	}
	if err := r.pending.add(text); err != nil {
		return &LineError{number, err}
	}
	if len(r.pending.value) > capture.MaxBody {
		return &LineError{number, errBodyTooLarge}
	}
	if r.spent += len(r.pending.value) - before; r.spent > maxRecord {
		return &LineError{number, errRecordTooLarge}
	}
	return nil
}

func (e *entry) add(text []byte) error {
	// Doubling copies a large body less often than append does.
	if free := cap(e.value) - len(e.value); free <= len(text) && len(e.value) > 0 {
		e.value = slices.Grow(e.value, max(len(text), min(len(e.value), capture.MaxBody-len(e.value))))
	}
	switch {
	case e.key == "body-base64":
		var err error
		if e.value, err = base64.StdEncoding.AppendDecode(e.value, text); err != nil {
			return errors.New("this is not Base64")
		}
	case len(text) > 0 && text[0] == '"':
		unquoted, err := strconv.Unquote(string(text))
		if err != nil {
			return errors.New("the quoted text is not closed, or has an unknown escape")
		}
		e.value = append(e.value, unquoted...)
	default:
		e.value = append(e.value, text...)
	}
	return nil
}

func (r *nativeReader) flush() error {
	if r.pending.key == "" {
		return nil
	}
	err := r.apply(r.pending)
	if _, placed := errors.AsType[*LineError](err); err == nil || placed {
		return err
	}
	return &LineError{r.pending.line, err}
}

func (r *nativeReader) apply(e entry) error {
	if r.record == nil {
		return r.applyOutside(e)
	}
	switch rec := r.record; e.key {
	case "capture", "hookdrill":
		return fmt.Errorf("the capture from line %d has no end", r.start)
	case "sha256":
		r.sum = e
	case "attempt":
		rec.Attempts = append(rec.Attempts, capture.Attempt{Kind: string(e.value)})
		r.fields, r.seen = attemptFields(&rec.Attempts[len(rec.Attempts)-1]), 0
	case "mark":
		rec.Marks = append(rec.Marks, capture.Mark{Kind: string(e.value)})
		r.fields, r.seen = markFields(&rec.Marks[len(rec.Marks)-1]), 0
	case "end":
		r.record, r.spent = nil, 0
		if r.sum.key != "" && string(r.sum.value) != checksum(rec.Request.Body) {
			return &LineError{r.sum.line, errors.New("the body has changed since the export; if that is meant, delete this sha256 line")}
		}
		if err := r.emit(rec); err != nil {
			return &LineError{r.start, err}
		}
	default:
		return r.setField(e)
	}
	return nil
}

func (r *nativeReader) applyOutside(e entry) error {
	switch e.key {
	case "hookdrill":
		r.spent = 0
		n, err := strconv.Atoi(strings.TrimSpace(string(e.value)))
		if err != nil || n < 1 {
			return fmt.Errorf("%s is not a version", brief(string(e.value)))
		}
		if n > version {
			return fmt.Errorf("the file is in version %d of the format, which is newer than this Hookdrill reads (%d); update Hookdrill", n, version)
		}
	case "capture":
		if len(e.value) > 128 {
			return errors.New("a capture's name may be 128 bytes long at most")
		}
		r.record, r.start, r.sum = &capture.Record{}, e.line, entry{}
		r.record.UID = string(e.value)
		r.fields, r.seen = captureFields(&r.record.Capture), 0
	default:
		return fmt.Errorf(`found %s where a line "capture" should be`, brief(e.key))
	}
	return nil
}

func (r *nativeReader) setField(e entry) error {
	if e.key == "body-base64" {
		e.key = "body"
	}
	i := slices.IndexFunc(r.fields, func(f field) bool { return f.key == e.key })
	if i < 0 {
		return fmt.Errorf("%s is not a key that can stand here", brief(e.key))
	}
	if r.seen&(1<<i) != 0 && !r.fields[i].repeats() {
		return fmt.Errorf("%s is given twice", e.key)
	}
	r.seen |= 1 << i
	return r.fields[i].set(e.value)
}
