// Package userdata writes what a new machine runs first: a cloud-config for
// Ubuntu or Debian, and the script that installs an agent.
package userdata

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// maxSize is the most that OpenStack takes: 65,535 characters of base64.
const maxSize = 49149

// ForMachine returns the user data of a workload machine.
func ForMachine(agent Agent, base charm.Base, settings modelconfig.Config) ([]byte, error) {
	script, err := agent.script(true)
	if err != nil {
		return nil, err
	}
	config, err := cloudConfig(base, settings, inBash(script))
	if err != nil {
		return nil, err
	}
	return encode(config)
}

// ForController returns the user data of a controller's machine, whose sshd
// starts with the given host key and no other. Bootstrap does the rest over SSH.
func ForController(hostKeyPEM []byte, hostPublicKey string, base charm.Base, settings modelconfig.Config) ([]byte, error) {
	keys, err := sshkey.ParseAll(hostPublicKey)
	if err != nil || len(keys) != 1 {
		return nil, errors.New("the controller's public host key is not one SSH key")
	}
	config, err := cloudConfig(base, settings, "")
	if err != nil {
		return nil, err
	}
	kind, _, _ := strings.Cut(strings.TrimPrefix(keys[0].Public.Type(), "ssh-"), "-")
	config["ssh_keys"] = map[string]string{kind + "_private": string(hostKeyPEM), kind + "_public": keys[0].Line}
	config["ssh_deletekeys"] = true
	return encode(config)
}

// cloudConfig adds what every machine needs to the operator's cloudinit-userdata.
func cloudConfig(base charm.Base, settings modelconfig.Config, install string) (map[string]any, error) {
	config := map[string]any{}
	maps.Copy(config, settings.CloudConfig())
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	config["users"] = []any{loginUser(settings)}

	files, ok := config["write_files"].([]any)
	if !ok && config["write_files"] != nil {
		return nil, fault.New(errors.NotValid, "write_files in cloudinit-userdata is not a list; correct it with `reeve model-config`")
	}
	config["write_files"] = append(systemFiles(settings), files...)

	if mirror := escape(settings.Get("apt-mirror")); mirror != "" {
		apt := aptSources(mirror, base)
		theirs, _ := config["apt"].(map[string]any)
		maps.Copy(apt, theirs)
		config["apt"] = apt
	}

	before, _ := config["preruncmd"].([]any)
	after, _ := config["postruncmd"].([]any)
	delete(config, "preruncmd")
	delete(config, "postruncmd")
	// apt has finished before the agent starts, so the first hooks find it free.
	commands := slices.Concat([]any{exportCommand(settings), snapCommand(settings)}, before, []any{aptCommand(settings), install}, after)
	if commands = slices.DeleteFunc(commands, func(command any) bool { return command == "" }); len(commands) > 0 {
		config["runcmd"] = commands
	}
	return config, nil
}

func loginUser(settings modelconfig.Config) map[string]any {
	user := map[string]any{
		"name": sshkey.User, "shell": "/bin/bash", "groups": "adm", "lock_passwd": true, "sudo": "ALL=(ALL) NOPASSWD:ALL",
	}
	var lines []string
	for _, key := range settings.AuthorizedKeys() {
		lines = append(lines, key.Managed())
	}
	if len(lines) > 0 { // cloud-init's schema refuses an empty list.
		user["ssh_authorized_keys"] = lines
	}
	return user
}

// encode compresses only what would not fit, since people read user data too.
func encode(config map[string]any) ([]byte, error) {
	text, err := yamlfile.Encode(config)
	if err != nil {
		return nil, errors.Annotate(err, "cannot encode the user data")
	}
	if text = append([]byte("#cloud-config\n"), text...); len(text) <= maxSize {
		return text, nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(text)
	if err := cmp.Or(err, w.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxSize {
		return nil, fault.New(errors.NotValid, "the user data has %d bytes even when compressed, and the limit is %d; shorten cloudinit-userdata or authorized-keys", packed.Len(), maxSize)
	}
	return packed.Bytes(), nil
}
