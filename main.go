// Headroom is a terminal console for the on-call engineers of Google Cloud
// Workflows. It shows how much of its timeout each running job has used.
package main

import (
	"os"

	"headroom/ui/cli"
)

func main() { os.Exit(cli.Main()) }
