// Nightlearn learns lessons from what AI agents did, and proves each in live use or withdraws it.
package main

import (
	"os"

	"github.com/nightlearn/nightlearn/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
