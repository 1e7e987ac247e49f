package probe

import (
	"strings"
	"testing"
)

func TestBind(t *testing.T) {
	for _, c := range []struct {
		dialect     dialect
		query, want string
	}{
		{postgresDialect, "a = :event_id::uuid or b=:object_id or c = :event_id", "a = $1::uuid or b=$2 or c = $3"},
		{postgresDialect, "x::event_id, ':event_id', 'it''s :event_id', a[1:n], :event_id", "x::event_id, ':event_id', 'it''s :event_id', a[1:n], $1"},
		{postgresDialect, `'\' = :event_id, E'\' :event_id', $q$ ' :event_id $$ $q$, a$b$c, :event_id`, `'\' = $1, E'\' :event_id', $q$ ' :event_id $$ $q$, a$b$c, $2`},
		{postgresDialect, "-- it's :event_id\n/* :x ' */ data #>> '{a}' = :object_id", "-- it's :event_id\n/* :x ' */ data #>> '{a}' = $1"},
		{mysqlDialect, "'\\' :event_id' `:event_id` # it's\n@n := :object_id", "'\\' :event_id' `:event_id` # it's\n@n := ?"},
		{sqliteDialect, `[a :b] ":event_id" '12:30' :event_id`, `[a :b] ":event_id" '12:30' ?`},
	} {
		if got, _, err := c.dialect.bind(c.query); got != c.want || err != nil {
			t.Errorf("%s\n got %s, %v\nwant %s", c.query, got, err, c.want)
		}
	}
	for query, want := range map[string]string{"id = ':event_id'": "inside quotes", "id = :event_ids": "has :event_ids"} {
		if _, _, err := sqliteDialect.bind(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v lacks %q", query, err, want)
		}
	}
}

func FuzzBind(f *testing.F) {
	f.Add(`a = :event_id::text and b = ':object_id' -- "`)
	f.Add(`$a$ :event_id $a$ E'\'' :object_id`)
	f.Fuzz(func(t *testing.T, query string) {
		for _, d := range []dialect{sqliteDialect, mysqlDialect, postgresDialect} {
			text, placeholders, err := d.bind(query)
			size := len(query)
			for i, placeholder := range placeholders {
				size += len(d.parameter(i+1)) - len(placeholder)
			}
			if err == nil && len(text) != size {
				t.Errorf("%q became %q", query, text)
			}
		}
	})
}
