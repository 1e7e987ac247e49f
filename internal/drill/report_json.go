package drill

import (
	"encoding/json"
	"io"
	"time"
)

type jsonResult struct {
	Drill    string     `json:"drill"`
	Result   Verdict    `json:"result"`
	Expected string     `json:"expected"`
	Observed string     `json:"observed"`
	Want     Evidence   `json:"expected_detail"`
	Got      Evidence   `json:"observed_detail,omitzero"`
	Meaning  string     `json:"meaning,omitempty"`
	Advice   string     `json:"advice,omitempty"`
	Notes    []string   `json:"notes,omitempty"`
	Started  time.Time  `json:"started_at"`
	TookMS   int64      `json:"took_ms"`
	Seed     uint64     `json:"seed"`
	Repeat   string     `json:"repeat,omitempty"`
	Run      string     `json:"run,omitempty"`
	Timeline []jsonStep `json:"timeline"`
}

type jsonStep struct {
	At   time.Time `json:"at"`
	Kind StepKind  `json:"kind"`
	Text string    `json:"text"`
}

// WriteJSON writes one object a line, for each drill.
func WriteJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for i := range r.Results {
		result := &r.Results[i]
		line := jsonResult{
			Drill: result.Drill, Result: result.Verdict, Expected: result.Expected, Observed: result.Observed,
			Want: result.Want, Got: result.Got, Meaning: result.Meaning, Advice: result.Advice, Notes: result.Notes,
			Started: result.Started, TookMS: result.Took.Milliseconds(), Seed: r.Seed, Repeat: r.Repeat, Run: r.Label, Timeline: []jsonStep{},
		}
		for _, s := range result.Timeline {
			line.Timeline = append(line.Timeline, jsonStep(s))
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return nil
}
