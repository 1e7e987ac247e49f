package drill

// Info describes a drill.
type Info struct {
	Name    string
	Does    string
	Expects string
}
