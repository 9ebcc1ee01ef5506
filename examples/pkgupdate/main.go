// Command pkgupdate updates customised kpt packages without losing an edit. See docs/reference/command.md.
package main

import (
	"os"

	"github.com/regraft/regraft/internal/cli/pkgupdate"
)

func main() { os.Exit(pkgupdate.Main()) }
