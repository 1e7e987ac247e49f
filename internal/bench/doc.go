// Package bench measures the built program against the limits of the machine
// that it runs on, always as a ratio taken in the same run. It holds only
// benchmarks; `make bench` runs them, and docs/performance.md gives the method.
package bench
