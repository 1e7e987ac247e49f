package providerapi

import "sync"

// A recent is a map that forgets its oldest keys once the values' total weight
// passes a limit. It is safe for concurrent use.
type recent[V any] struct {
	limit  int
	weight func(V) int

	mu     sync.RWMutex
	values map[string]V
	order  []string
	total  int
}

func newRecent[V any](limit int, weight func(V) int) *recent[V] {
	return &recent[V]{limit: limit, weight: weight, values: map[string]V{}}
}

func (r *recent[V]) get(key string) (V, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	v, ok := r.values[key]
	return v, ok
}

// put stores v, unless there is a value already that keep prefers.
func (r *recent[V]) put(key string, v V, keep func(old V) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.values[key]; !ok {
		r.order = append(r.order, key)
	} else if keep(old) {
		return
	} else {
		r.total -= r.weight(old)
	}
	r.values[key] = v
	for r.total += r.weight(v); r.total > r.limit; r.order = r.order[1:] {
		r.total -= r.weight(r.values[r.order[0]])
		delete(r.values, r.order[0])
	}
}
