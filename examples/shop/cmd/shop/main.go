// Command shop runs the example shop's handler or worker.
package main

import (
	"os"

	"github.com/hookdrill/hookdrill/examples/shop"
)

func main() { os.Exit(shop.Main(os.Args[1:])) }
