package storage

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// Directive asks for a store. Size is in MiB, and a zero asks for the default.
type Directive struct {
	Pool        string
	Count, Size uint64
}

// ParseDirective reads a text such as "loop,2,10G". Each part is optional.
func ParseDirective(text string) (d Directive, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		if err := d.fill(strings.TrimSpace(part)); err != nil {
			return d, err
		}
	}
	return d, nil
}

// String returns the form that ParseDirective reads.
func (d Directive) String() string {
	text := d.Pool
	if d.Count > 0 {
		text += "," + strconv.FormatUint(d.Count, 10)
	}
	if d.Size > 0 {
		text += "," + FormatSize(d.Size)
	}
	return strings.TrimPrefix(text, ",")
}

// fill tells a part by its form, since they come in any order.
func (d *Directive) fill(part string) error {
	switch {
	case part == "":
		return nil
	case part[0] > '9':
		return setOnce(&d.Pool, part, "pool")
	case strings.Trim(part, "-0123456789") == "":
		count, err := strconv.ParseUint(part, 10, 31)
		if err != nil || count == 0 {
			return errors.Errorf("%.64q is not a count; write 1 or more, or a size with its unit, such as 4G", part)
		}
		return setOnce(&d.Count, count, "count")
	}
	size, err := ParseSize(part)
	if err == nil && size == 0 {
		err = errors.Errorf("a size of %.64s holds nothing; write one such as 4G", part)
	}
	return cmp.Or(err, setOnce(&d.Size, size, "size"))
}

func setOnce[T comparable](field *T, value T, what string) error {
	if *field != *new(T) {
		return errors.Errorf("there is more than one %s; give one", what)
	}
	*field = value
	return nil
}
