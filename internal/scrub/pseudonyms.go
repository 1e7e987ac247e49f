package scrub

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// pseudonyms replaces each letter and digit of a value with another of its
// alphabet. For one key the mapping is a permutation of all values of a shape,
// so equal values stay equal and different ones stay different, with no table
// to keep. Case and punctuation play no part: +7 999 and 7999 stay one phone.
type pseudonyms struct {
	mac       hash.Hash
	sum       [sha256.Size]byte
	source    rand.ChaCha8
	alphabets map[rune][]rune // by Unicode block
}

func newPseudonyms(key []byte) *pseudonyms {
	return &pseudonyms{mac: hmac.New(sha256.New, key), alphabets: map[rune][]rune{}}
}

// The blocks of the alphabets that are not simply a block of 128 code points.
const (
	russian rune = -1 - iota
	nonZero
)

// alphabet returns the lower-case or caseless characters that r can be swapped with.
func (p *pseudonyms) alphabet(r rune, leads bool) []rune {
	isDigit := unicode.IsDigit(r)
	block := r >> 7 << 1
	switch {
	case leads && r == '0' || !isWord(r):
		return nil
	case leads && r >= '1' && r <= '9':
		block = nonZero // so that a number stays one
	case r >= 'а' && r <= 'я' || r == 'ё':
		block = russian
	case isDigit:
		block++
	}
	letters, known := p.alphabets[block]
	if known {
		return letters
	}
	switch block {
	case nonZero:
		letters = []rune("123456789")
	case russian:
		letters = []rune("абвгдеёжзийклмнопрстуфхцчшщъыьэюя")
	default:
		for c := r &^ 127; c <= r|127; c++ {
			isRussian := c >= 'а' && c <= 'я' || c == 'ё'
			if isWord(c) && unicode.IsDigit(c) == isDigit && unicode.ToLower(c) == c && !isRussian {
				letters = append(letters, c)
			}
		}
	}
	p.alphabets[block] = letters
	return letters
}

// random returns a generator that depends on the key and on everything given.
// It is good until the next call.
func (p *pseudonyms) random(seed []byte) *rand.Rand {
	p.mac.Reset()
	p.mac.Write(seed)
	p.mac.Sum(p.sum[:0])
	p.source.Seed(p.sum)
	return rand.New(&p.source)
}

// permute is a Feistel network over digits of mixed bases: each round shifts
// every other digit by an amount that depends on the rest.
func (p *pseudonyms) permute(digits, bases []int) {
	const rounds = 8
	seed := make([]byte, 0, 1+3*len(digits))
	for round := range rounds {
		seed = append(seed[:0], byte(round))
		for i, base := range bases {
			if seed = binary.AppendUvarint(seed, uint64(base)); i%2 != round%2 {
				seed = binary.AppendUvarint(seed, uint64(digits[i]))
			}
		}
		shifts := p.random(seed)
		for i := round % 2; i < len(digits); i += 2 {
			digits[i] = (digits[i] + shifts.IntN(bases[i])) % bases[i]
		}
	}
}

// changing returns the part of a value that is replaced. The rest keeps it recognisable as its kind.
func changing(kind Kind, value string) (from, to int) {
	switch kind {
	case Email:
		return 0, max(strings.LastIndexByte(value, '.'), 0)
	case Phone:
		return strings.IndexAny(value, "0123456789") + 1, len(value)
	case Handle:
		if _, rest, ok := strings.Cut(value, "_secret_"); ok {
			return len(value) - len(rest), len(value)
		}
		if parts := strings.SplitN(value, "/", 4); len(parts) == 4 {
			return len(value) - len(parts[3]), len(value)
		}
	}
	return 0, len(value)
}

// edits replaces a value that is at an offset, with one edit for each run of letters and digits.
func (p *pseudonyms) edits(kind Kind, raw []byte, offset int) (edits []edit) {
	value := string(raw)
	if kind == IP {
		if addr, err := netip.ParseAddr(value); err == nil {
			return []edit{{offset, offset + len(value), p.address(addr)}}
		}
	}
	from, to := changing(kind, value)
	value, offset = value[from:to], offset+from
	digits, bases, starts := make([]int, 0, 64), make([]int, 0, 64), make([]int, 0, 64)
	for i, r := range value {
		lower := unicode.ToLower(r)
		letters := p.alphabet(lower, i == 0 && from == 0)
		if digit := slices.Index(letters, lower); digit >= 0 {
			digits, bases, starts = append(digits, digit), append(bases, len(letters)), append(starts, i)
		}
	}
	p.permute(digits, bases)
	var run []byte
	for n, i := range starts {
		old, size := utf8.DecodeRuneInString(value[i:])
		r := p.alphabet(unicode.ToLower(old), i == 0 && from == 0)[digits[n]]
		if unicode.ToLower(old) != old {
			r = unicode.ToUpper(r)
		}
		if len(run) == 0 {
			edits = append(edits, edit{start: offset + i})
		}
		if run = utf8.AppendRune(run, r); n+1 == len(starts) || starts[n+1] != i+size {
			edits[len(edits)-1].end, edits[len(edits)-1].with, run = offset+i+size, string(run), run[:0]
		}
	}
	return edits
}

func (p *pseudonyms) of(kind Kind, value string) string {
	return string(apply([]byte(value), p.edits(kind, []byte(value), 0)))
}

func (p *pseudonyms) address(addr netip.Addr) string {
	b := addr.AsSlice()
	digits := make([]int, len(b))
	for i := range b {
		digits[i] = int(b[i])
	}
	p.permute(digits, slices.Repeat([]int{256}, len(b)))
	for i := range b {
		b[i] = byte(digits[i])
	}
	addr, _ = netip.AddrFromSlice(b)
	return addr.String()
}

// calendar moves a day, a month, a year or a date, which would not stay one if its digits were swapped.
func (p *pseudonyms) calendar(f field, value string) (string, bool) {
	n, err := strconv.Atoi(value)
	turn := func(name string, most int) string {
		moved := 1 + (n+p.random([]byte(name)).IntN(most-1))%most
		if f.isNumber || len(value) == 1 {
			return strconv.Itoa(moved)
		}
		return fmt.Sprintf("%02d", moved)
	}
	switch {
	case f.month && err == nil && n >= 1 && n <= 12:
		return turn("month", 12), true
	case f.day && err == nil && n >= 1 && n <= 31:
		return turn("day", 28), true // which every month has
	case f.year && err == nil:
		return strconv.Itoa(n + 1 + p.random([]byte("year")).IntN(7)), true
	case f.kind == Identity:
		if date, err := time.Parse(time.DateOnly, value); err == nil {
			return date.AddDate(0, 0, -1-p.random([]byte("date")).IntN(3000)).Format(time.DateOnly), true
		}
	}
	return "", false
}
