package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/cmd/cli"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	if page, err := os.ReadFile("../../docs/reference.md"); string(page) != reference(cli.Commands()) {
		t.Errorf("docs/reference.md is out of date (%v); run `make docs`", err)
	}
}

func TestEachCommandHasAnExampleWhoseFlagsExist(t *testing.T) {
	flag := regexp.MustCompile(` --([a-z-]+)`)
	for _, cmd := range runnable(cli.Commands(), "") {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, line := range examples(cmd) {
			_, own, _ := strings.Cut(line, cmd.CommandPath())
			own, _, _ = strings.Cut(own, " -- ")
			for _, used := range flag.FindAllStringSubmatch(own, -1) {
				if cmd.Flag(used[1]) == nil {
					t.Errorf("%s: there is no%s", line, used[0])
				}
			}
		}
	}
}
