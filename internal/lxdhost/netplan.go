package lxdhost

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

const netplanApply = "timeout 120 netplan apply"

// netplanFile is one of those that netplan reads. It is held as nodes, so that
// its comments, and its values as they were typed, are written back.
type netplanFile struct {
	path string
	doc  yaml.Node
}

// readNetplan returns the files in the order in which netplan merges them.
func readNetplan(root string) ([]*netplanFile, error) {
	paths := map[string]string{}
	for _, dir := range []string{"lib", "etc", "run"} { // A later one hides its namesake.
		found, _ := filepath.Glob(filepath.Join(root, dir, "netplan", "*.yaml"))
		for _, path := range found {
			paths[filepath.Base(path)] = path
		}
	}
	var files []*netplanFile
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		file := &netplanFile{path: paths[name]}
		text, err := os.ReadFile(file.path)
		if err := cmp.Or(err, yaml.Unmarshal(text, &file.doc)); err != nil {
			return nil, errors.Errorf("cannot read %s: %v; correct it", file.path, err)
		}
		if len(file.doc.Content) > 0 {
			files = append(files, file)
		}
	}
	return files, nil
}

func (f *netplanFile) network() *yaml.Node { return child(f.doc.Content[0], "network") }

// child returns the value of a key in a mapping, or an empty node.
func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// ensure returns the mapping under a key, which it adds if need be.
func ensure(mapping *yaml.Node, key string) *yaml.Node {
	found := child(mapping, key)
	if found.IsZero() {
		put(mapping, key, found)
	}
	if found.Kind != yaml.MappingNode {
		*found = yaml.Node{Kind: yaml.MappingNode}
	}
	return found
}

func put(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, text(key), value)
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// netplanID returns the section and the id under which netplan knows an interface.
func netplanID(files []*netplanFile, port link) (section, id string) {
	section = cmp.Or(map[string]string{"bond": "bonds", "vlan": "vlans"}[port.Info.Kind], "ethernets")
	for _, f := range files {
		for pair := range slices.Chunk(child(f.network(), section).Content, 2) {
			id, settings := pair[0].Value, pair[len(pair)-1]
			match := child(settings, "match")
			if cmp.Or(child(settings, "set-name").Value, child(match, "name").Value, id) == port.Name ||
				strings.EqualFold(child(match, "macaddress").Value, port.MAC) {
				return section, id
			}
		}
	}
	return section, ""
}

// isAddressing reports whether a setting goes with the addresses to the bridge.
func isAddressing(key string) bool {
	return strings.HasPrefix(key, "dhcp") || strings.HasPrefix(key, "ipv6-") || slices.Contains([]string{
		"addresses", "gateway4", "gateway6", "nameservers", "routes", "routing-policy",
		"accept-ra", "ra-overrides", "link-local", "critical", "optional-addresses",
	}, key)
}

// sharesText reports whether a node uses YAML's anchors, whose meaning a move could change.
func sharesText(node *yaml.Node) bool {
	return node.Anchor != "" || node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, sharesText)
}

// throughNetplan returns the plan for an interface that netplan describes, if it
// does. Netplan can add to a list but take nothing from one, so the files
// themselves are edited. They are tried under /run, which a reboot empties.
func (m move) throughNetplan(root string) (p plan, described bool, err error) {
	files, err := readNetplan(root)
	section, id := netplanID(files, m.port)
	if err != nil || id == "" {
		return p, false, err
	}
	var trials []string
	for _, f := range files {
		settings := child(child(f.network(), section), id)
		if settings.IsZero() {
			continue
		}
		trial := filepath.Join(root, "run/netplan", filepath.Base(f.path))
		if f.path == trial || sharesText(settings) {
			return p, true, permanent("%s describes %s with YAML anchors, or only until the next boot; %s", f.path, m.port.Name, bridgeItYourself)
		}
		original, errRead := os.ReadFile(f.path)
		m.edit(f, id, settings, trials == nil)
		var edited bytes.Buffer
		encoder := yaml.NewEncoder(&edited)
		encoder.SetIndent(2)
		if err := cmp.Or(errRead, encoder.Encode(&f.doc), encoder.Close()); err != nil {
			return p, true, err
		}
		lasting := filepath.Join(root, "etc/netplan", filepath.Base(f.path))
		trials = append(trials, trial)
		p.try = append(p.try, write(trial, "600", edited.String()))
		p.keep = append(p.keep, write(lasting+".before-"+m.bridge, "600", string(original)), write(lasting, "600", edited.String()))
	}
	if dir := filepath.Join(root, "etc/cloud/cloud.cfg.d"); exists(dir) {
		// It would write its own file again at a later boot.
		p.keep = append(p.keep, write(filepath.Join(dir, "99-reeve-network.cfg"), "644", "network: {config: disabled}\n"))
	}
	endTrial := command(append([]string{"rm", "-f"}, trials...)...)
	p.try, p.keep = append(p.try, netplanApply), append(p.keep, endTrial)
	// Netplan leaves a bridge behind, and may itself be what failed.
	p.undo = slices.Concat([]string{endTrial}, m.back(), []string{netplanApply}, m.back())
	return p, true, nil
}

// edit moves an interface's addressing to the bridge, which the first file defines.
func (m move) edit(f *netplanFile, id string, settings *yaml.Node, first bool) {
	bridge := ensure(ensure(f.network(), "bridges"), m.bridge)
	if first {
		put(bridge, "interfaces", &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: []*yaml.Node{text(id)}})
		put(bridge, "macaddress", text(m.port.MAC))
		put(bridge, "mtu", plain(strconv.Itoa(m.port.MTU)))
		parameters := ensure(bridge, "parameters")
		put(parameters, "stp", plain("false"))
		put(parameters, "forward-delay", plain("0"))
	}
	var rest []*yaml.Node
	for pair := range slices.Chunk(settings.Content, 2) {
		key := pair[0].Value
		if isAddressing(key) || key == "renderer" {
			bridge.Content = append(bridge.Content, pair...)
		}
		if !isAddressing(key) {
			rest = append(rest, pair...)
		}
	}
	settings.Content = rest
}
