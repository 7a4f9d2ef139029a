// Command reeve is the operator's command line, the controller, the machine
// agent and every hook tool, according to how it is called.
package main

import (
	"os"

	"github.com/reeve-project/reeve/cmd/multicall"
	_ "github.com/reeve-project/reeve/cmd/reeve/internal/early"
)

func main() { os.Exit(multicall.Main(os.Args, nil)) }
