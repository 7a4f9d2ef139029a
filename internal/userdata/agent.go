package userdata

import (
	_ "embed" // For install.sh.
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/systemd"
)

//go:embed install.sh
var installFunctions string

// Agent is all that it takes to install a machine agent.
type Agent struct {
	Seed daemonconf.Agent
	// SHA256, in hex, and Arch are those of the binary that the controller serves.
	SHA256, Arch string
	// IsController installs a controller, which joins the others, in the agent's place.
	IsController bool
}

// Script installs the agent, when bash runs it as root. Somebody is waiting for
// it, so it gives up on the controller after a minute. The last line of a
// failure starts with "ERROR".
func (a Agent) Script() ([]byte, error) {
	script, err := a.script(false)
	return []byte(script), err
}

// script, if patient, waits for as long as the controller is away.
func (a Agent) script(patient bool) (string, error) {
	if len(a.Seed.Addresses) == 0 || a.Seed.Nonce == "" || a.SHA256 == "" || a.Arch == "" {
		return "", errors.New("an agent needs the controller's address, a nonce, and its binary's checksum and architecture")
	}
	seed, err := a.Seed.Marshal()
	if err != nil {
		return "", err
	}
	service := systemd.Agent
	if a.IsController {
		service = systemd.Controller
	}
	var text strings.Builder
	text.WriteString("#!/bin/bash\n")
	for _, v := range [...]struct{ name, value string }{
		{"dir", service.Dir()}, {"removed", service.Dir() + systemd.RemovedSuffix},
		{"unit", service.Unit()}, {"removal", systemd.RemovalUnit}, {"user", sshkey.User},
		{"arch", a.Arch}, {"sha256", a.SHA256}, {"patient", strconv.FormatBool(patient)},
		{"machine", a.Seed.Machine}, {"nonce", a.Seed.Nonce}, {"ca", a.Seed.CACert}, {"seed", string(seed)},
		{"route", "/model/" + url.PathEscape(a.Seed.ModelUUID) + "/agent-binary?sha256=" + url.QueryEscape(a.SHA256)},
		{"login", base64.StdEncoding.EncodeToString([]byte(names.Machine.Tag(a.Seed.Machine) + ":" + a.Seed.Nonce))},
	} {
		fmt.Fprintf(&text, "%s=%s\n", v.name, quote(v.value))
	}
	fmt.Fprintf(&text, "addresses=(%s)\n\n", quote(a.Seed.Addresses...))
	fmt.Fprintf(&text, "install_service() {\n%s}\n\n", service.InstallScript())
	// Nothing runs until all has arrived, and no command can eat the script from stdin.
	text.WriteString(installFunctions + "\nmain </dev/null\n")
	return text.String(), nil
}

// quote makes each word one word of a shell command.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shell.Quote(word)
	}
	return strings.Join(quoted, " ")
}

// inBash returns a command that gives bash the script on stdin, where other
// users cannot see it.
func inBash(script string) string {
	end := "END_OF_SCRIPT"
	for strings.Contains(script, end) {
		end += "_"
	}
	// The rest would be of no use to a machine that has no agent.
	return "bash <<'" + end + "' || exit\n" + script + end
}
