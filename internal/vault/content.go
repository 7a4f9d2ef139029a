package vault

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// maxContent bounds one revision's keys and values.
const maxContent = 1 << 20

const keyRule = "use three or more lower-case letters and digits, starting with a letter, with single hyphens between them if you like"

// Content is what one revision holds. No error quotes any of its values.
type Content map[string][]byte

// IsKey reports whether key matches ^[a-z](-?[a-z0-9]){2,}$.
func IsKey(key string) bool {
	return len(key)-strings.Count(key, "-") >= 3 && strings.Trim(key, letters+digits+"-") == "" &&
		key[0] >= 'a' && !strings.Contains(key+"-", "--")
}

// Check refuses what cannot be stored.
func (c Content) Check() error {
	size := 0
	for key, value := range c {
		if !IsKey(key) {
			return invalid("key %.64q is not valid; %s", key, keyRule)
		}
		size += len(key) + len(value)
	}
	switch {
	case len(c) == 0:
		return invalid("a secret needs content; give at least one key=value")
	case size > maxContent:
		return fault.New(errors.QuotaLimitExceeded, "the secret would hold %d bytes, past the limit of %d MiB; store less", size, maxContent>>20)
	}
	return nil
}

// Text returns the values as strings.
func (c Content) Text() map[string]string {
	return c.encoded(func(value []byte) string { return string(value) })
}

// Base64 returns the form that Juju's API uses.
func (c Content) Base64() map[string]string { return c.encoded(base64.StdEncoding.EncodeToString) }

func (c Content) encoded(encode func([]byte) string) map[string]string {
	data := make(map[string]string, len(c))
	for key, value := range c {
		data[key] = encode(value)
	}
	return data
}

// FromBase64 undoes Base64.
func FromBase64(data map[string]string) (Content, error) {
	c := Content{}
	for key, value := range data {
		if err := c.add(key+"#base64", value); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Read gathers content from a YAML or JSON file, if one is named, and from
// arguments of the forms key=value, key#base64=value and key#file=path. It may be
// empty. What was written wrongly is errors.NotValid.
func Read(file string, args []string, readFile func(path string) ([]byte, error)) (Content, error) {
	c := Content{}
	if file != "" {
		data, err := readFile(file)
		if err != nil {
			return nil, err
		}
		if err := c.addFile(data); err != nil {
			return nil, errors.Annotatef(err, "cannot read the secret's content from %q", file)
		}
	}
	for i, arg := range args {
		// A faulty argument is not quoted, since any part of it may be a password.
		key, value, isPair := strings.Cut(arg, "=")
		if bare, _, _ := strings.Cut(key, "#"); !isPair {
			return nil, invalid("item %d of the content is not key=value; quote a value that has spaces", i+1)
		} else if !IsKey(bare) {
			return nil, invalid("the key of item %d of the content is not valid; %s", i+1, keyRule)
		}
		key, isFile := strings.CutSuffix(key, "#file")
		if isFile {
			data, err := readFile(value)
			if err != nil {
				return nil, err
			}
			value = string(data)
		}
		if err := c.add(key, value); err != nil {
			return nil, err
		}
	}
	if len(c) == 0 {
		return c, nil
	}
	return c, c.Check()
}

func (c Content) addFile(data []byte) error {
	var values map[string]yamlfile.Text
	if err := yamlfile.Decode(data, &values); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key].Null {
			return invalid(`key %.64q has no value; give it one, or ""`, key)
		}
		if err := c.add(key, values[key].Value); err != nil {
			return err
		}
	}
	return nil
}

func (c Content) add(key, text string) (err error) {
	value := []byte(text)
	key, encoded := strings.CutSuffix(key, "#base64")
	if encoded {
		if value, err = base64.StdEncoding.DecodeString(text); err != nil {
			return invalid("the value of %.64q is not base64; encode it, with its padding", key)
		}
	}
	if _, twice := c[key]; twice {
		return invalid("key %.64q is given twice", key)
	}
	c[key] = value
	return nil
}

// Sealed is encrypted content.
type Sealed struct {
	Data []byte `json:"data"`
	// Checksum is the same for the same content of the same secret. It is made with
	// the controller's key, so it is of no use for guessing.
	Checksum string `json:"checksum,omitempty"`
}

// Keeper encrypts the content of one model's secrets.
type Keeper struct {
	Box       secret.Box
	ModelUUID string
}

func (k Keeper) place(id string) string { return "secret/" + k.ModelUUID + "/" + id }

// Seal checks content, and encrypts it for one secret.
func (k Keeper) Seal(id string, c Content) (sealed Sealed, _ error) {
	if err := c.Check(); err != nil {
		return sealed, err
	}
	text, err := json.Marshal(c)
	if err == nil {
		sealed.Data, err = k.Box.Seal(k.place(id), text)
	}
	if err == nil {
		sealed.Checksum, err = k.Box.Sum(k.place(id), text)
	}
	return sealed, err
}

// Open undoes Seal.
func (k Keeper) Open(id string, sealed Sealed) (c Content, _ error) {
	text, err := k.Box.Open(k.place(id), sealed.Data)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read the content of secret %.20s", id)
	}
	err = json.Unmarshal(text, &c)
	return c, err
}
