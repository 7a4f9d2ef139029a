// Package early runs a hook tool while the program is still starting. A hook calls
// dozens of them, and none needs the packages that Go would initialise next. Go takes
// packages in alphabetical order as they become ready, so each import here lets dozens go first.
package early

import (
	"os"
	"strings"

	"github.com/reeve-project/reeve/internal/hooktool"
)

func init() {
	if name := os.Args[0][strings.LastIndexByte(os.Args[0], '/')+1:]; hooktool.IsTool(name) {
		os.Exit(hooktool.Main(name, os.Args[1:]))
	}
}
