// Command porchupgrade upgrades the packages of a Porch server in bulk: once, from a
// BulkPackageUpgrade document, or continually, as the controller of such resources.
package main

import (
	"os"

	"github.com/regraft/regraft/internal/cli/porchupgrade"
)

func main() { os.Exit(porchupgrade.Main()) }
