// Headroom is a terminal console for Google Cloud Workflows that launch Cloud
// Run jobs under a timeout and retry policy.
package main

import (
	"os"

	"headroom/ui/cli"
)

func main() { os.Exit(cli.Main()) }
