// Command reeve is the operator's command line, the controller, the machine
// agent and every hook tool, according to how it is called.
package main

import (
	"os"

	"github.com/reeve-project/reeve/cmd/multicall"
)

func main() { os.Exit(multicall.Main(os.Args, nil)) }
