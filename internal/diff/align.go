package diff

import (
	"hash/maphash"
	"slices"
)

// lookAhead is how far align searches for the point where two lists agree again.
const lookAhead = 64

// align calls differ for each element that has no equal in the other list: with
// its counterpart, or -1 if it has none. It takes linear time, at the price of
// a longer answer when more than lookAhead elements in a row were added or removed.
// Elements are equal if normal gives the same bytes for them.
func align(first, second [][]byte, normal func([]byte) []byte, differ func(i, j int)) {
	seed := maphash.MakeSeed()
	hashes := func(list [][]byte) []uint64 {
		sums := make([]uint64, len(list))
		for i, element := range list {
			sums[i] = maphash.Bytes(seed, normal(element))
		}
		return sums
	}
	a, b := hashes(first), hashes(second)
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	within := func(list []uint64, from int, element uint64) int {
		return slices.Index(list[from:min(from+lookAhead, len(list))], element)
	}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		added, removed := -1, -1
		if i < len(a) && j < len(b) {
			added, removed = within(b, j, a[i]), within(a, i, b[j])
		}
		// A line such as "}" that turns up again proves nothing if the next pair agrees.
		edited := i+1 < len(a) && j+1 < len(b) && a[i+1] == b[j+1]
		switch {
		case added == 0:
			i, j = i+1, j+1
		case i == len(a) || !edited && added > 0 && (removed < 0 || added <= removed):
			differ(-1, j)
			j++
		case j == len(b) || !edited && removed > 0:
			differ(i, -1)
			i++
		default:
			differ(i, j)
			i, j = i+1, j+1
		}
	}
}
