package process

import "testing"

func FuzzParseStat(f *testing.F) {
	f.Add("node")
	f.Add("a) Z 1 1 (b\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(9, []byte(name))
		got, alive := parseStat(9, []byte("9 ("+name+") S 7 8 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0"))
		if want := (entry{pid: 9, parent: 7, group: 8, active: true}); !alive || got != want {
			t.Errorf("got %+v, alive %v", got, alive)
		}
	})
}
