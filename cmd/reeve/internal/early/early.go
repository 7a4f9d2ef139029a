// Package early runs a hook tool while the program is still starting. A hook calls
// dozens of them, and none needs the packages that Go would initialise next.
package early

import (
	"os"
	"path/filepath"

	"github.com/reeve-project/reeve/internal/hooktool"
)

func init() {
	if name := filepath.Base(os.Args[0]); hooktool.IsTool(name) {
		os.Exit(hooktool.Main(name, os.Args[1:]))
	}
}
