package charm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const (
	metadataFile = "metadata.yaml"
	manifestFile = "manifest.yaml"
	configFile   = "config.yaml"
	actionsFile  = "actions.yaml"
	revisionFile = "revision"
	versionFile  = "version"

	// maxDescriptorSize bounds each of the files above.
	maxDescriptorSize = 1 << 20
	// maxMetaSize bounds a Meta as JSON, which has to fit in a database record
	// and in an API message.
	maxMetaSize      = 2 << 20
	maxVersionLength = 256
	maxBases         = 256
)

// readMeta describes the charm in t.
func readMeta(t *tree) (Meta, error) {
	if t.file(metadataFile) == nil {
		return Meta{}, missingMetadata(t)
	}
	var meta Meta
	for _, file := range []struct {
		name  string
		parse func(*Meta, []byte) error
	}{
		// The manifest goes first, because its bases override the series.
		{manifestFile, parseManifest},
		{metadataFile, parseMetadata},
		{metadataFile, parseStorage},
		{metadataFile, parseResources},
		{metadataFile, parseAssumes},
		{actionsFile, parseActions},
		{configFile, parseConfig},
		{metadataFile, warnOfSlips(metadataFile, metadataKeys)},
		{actionsFile, warnOfSlips(actionsFile, actionsKeys)},
		{configFile, warnOfSlips(configFile, configKeys)},
		{revisionFile, parseRevision},
		{versionFile, parseVersion},
	} {
		e := t.file(file.name)
		if e == nil {
			continue
		}
		if e.size > maxDescriptorSize {
			return Meta{}, invalidf("%s is larger than the limit of %d MiB; shorten it", file.name, maxDescriptorSize>>20)
		}
		data, err := e.read(maxDescriptorSize + 1)
		if err != nil {
			return Meta{}, err
		}
		if err := file.parse(&meta, data); err != nil {
			return Meta{}, invalidf("%s: %w", file.name, err)
		}
	}
	if encoded, err := json.Marshal(meta); err != nil {
		return Meta{}, err
	} else if len(encoded) > maxMetaSize {
		return Meta{}, invalidf("the charm's endpoints and options take more than the limit of %d MiB; shorten them", maxMetaSize>>20)
	}
	return meta, nil
}

func missingMetadata(t *tree) error {
	if t.root.children[metadataFile] != nil {
		return invalidf("%s is a folder or a broken link; make it a file", metadataFile)
	}
	exists := func(name string) bool { return t.file(name) != nil }
	for _, e := range t.entries {
		if e.parent == t.root && exists(e.path+"/"+metadataFile) && !exists("bundle.yaml") && !exists("charmcraft.yaml") {
			return invalidf("%s is inside %q, not at the top of the archive; zip that folder's content, not the folder", metadataFile, e.path)
		}
	}
	return notCharm(exists)
}

// notCharm explains a folder or archive that has no metadata.yaml.
func notCharm(exists func(name string) bool) error {
	switch {
	case exists("bundle.yaml"):
		return fault.New(errors.NotSupported, "this is a bundle, where a charm is needed; give its folder, or a file that ends in .yaml or .bundle, to `reeve deploy`")
	case exists("charmcraft.yaml"):
		return invalidf(`there is a charmcraft.yaml but no %s; pack the charm with "charmcraft pack" and use the .charm file`, metadataFile)
	}
	return invalidf("there is no %s, so this is not a charm; use a charm's folder or a .charm file", metadataFile)
}

func parseManifest(meta *Meta, data []byte) error {
	var manifest struct {
		Bases []struct{ Name, Channel string }
	}
	if err := yamlfile.Decode(data, &manifest); err != nil {
		return err
	}
	if len(manifest.Bases) > maxBases {
		return errors.Errorf("there are more than the limit of %d bases; list fewer", maxBases)
	}
	for i, b := range manifest.Bases {
		if b.Name == "" || b.Channel == "" {
			return errors.Errorf(`base %d needs a name and a channel, such as "name: ubuntu" and "channel: '24.04'"`, i+1)
		}
		base, err := ParseBase(b.Name + "@" + b.Channel)
		if err != nil {
			return err
		}
		meta.addBase(base)
	}
	return nil
}

func (m *Meta) addBase(base Base) {
	if !slices.Contains(m.Bases, base) {
		m.Bases = append(m.Bases, base)
	}
}

func parseRevision(meta *Meta, data []byte) error {
	text := strings.TrimSpace(plainText(data))
	if text == "" {
		return nil
	}
	revision, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return errors.Errorf("%.64q is not a revision; write a whole number, or remove the file", text)
	}
	meta.Revision = int(revision)
	return nil
}

// parseVersion keeps the first line, fit to be shown in a table. Some build
// tools write a whole commit message to the file.
func parseVersion(meta *Meta, data []byte) error {
	line, _, _ := strings.Cut(strings.TrimSpace(plainText(data)), "\n")
	line = strings.Join(strings.FieldsFunc(line, unicode.IsControl), " ")
	meta.Version = strings.TrimSpace(fmt.Sprintf("%.*s", maxVersionLength, line))
	return nil
}

// plainText decodes UTF-8, or UTF-16 that has a byte order mark. What is not
// valid becomes U+FFFD.
func plainText(data []byte) string {
	text, _, _ := transform.Bytes(xunicode.BOMOverride(xunicode.UTF8.NewDecoder()), data)
	return strings.ToValidUTF8(string(text), string(unicode.ReplacementChar))
}
