// Command ensure-mongod finds or installs mongod as bootstrap does, and prints
// its path.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/reeve-project/reeve/internal/mongod"
)

func main() {
	path, err := mongod.Ensure(context.Background(), os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
	fmt.Println(path)
}
