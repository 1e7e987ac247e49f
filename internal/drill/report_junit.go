package drill

import (
	"encoding/xml"
	"fmt"
	"io"
	"time"
)

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       string          `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each drill. An inconclusive drill is an
// error there, so that no CI server shows it as green.
func WriteJUnit(w io.Writer, r *Report) error {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	suite := junitSuite{
		Name: "hookdrill." + r.Endpoint, Tests: len(r.Results),
		Failures: r.Count(Fail), Errors: r.Count(Inconclusive), Skipped: r.Count(Skipped),
		Time: seconds(r.Took), Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
		Properties: []junitProperty{{"provider", r.Provider}, {"event", r.Event}, {"seed", fmt.Sprint(r.Seed)}, {"repeat", r.Repeat}},
	}
	for i := range r.Results {
		result := &r.Results[i]
		c := junitCase{Name: result.Drill, Class: suite.Name, Time: seconds(result.Took)}
		problem := &junitProblem{Message: result.Observed, Text: result.details(Everything)}
		switch result.Verdict {
		case Pass:
			c.Output = problem.Text
		case Fail:
			c.Failure = problem
		case Skipped:
			c.Skipped = problem
		default:
			c.Error = problem
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
