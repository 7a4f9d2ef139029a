package charm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// The features that Juju defines. Reeve has only the first.
const (
	jujuFeature       = "juju"
	kubernetesFeature = "k8s-api"
)

// Assumption is what a charm needs of its model: one feature, or all or any of a
// list. The zero value needs nothing. It is judged at each deployment, so a stored
// charm is never held to an older Reeve's verdict.
type Assumption struct {
	Feature string `json:"feature,omitempty"`
	// Op is ">=" or "<", if the feature must have a version.
	Op      string `json:"op,omitempty"`
	Version string `json:"version,omitempty"`

	AllOf []Assumption `json:"all-of,omitempty"`
	AnyOf []Assumption `json:"any-of,omitempty"`
}

func parseAssumes(meta *Meta, data []byte) error {
	var m struct {
		Assumes []any
		Minimum yamlfile.Text `yaml:"min-juju-version"`
	}
	if err := yamlfile.Decode(data, &m); err != nil {
		return err
	}
	all, err := parseAssumptions(m.Assumes)
	if err != nil {
		return errors.Annotate(err, "assumes")
	}
	if minimum := m.Minimum.Value; minimum != "" {
		if _, ok := parseFeatureVersion(minimum); !ok {
			return errors.Errorf("min-juju-version %.64q is not a version; write one such as 2.9.0", minimum)
		}
		meta.MinJujuVersion = minimum
	}
	meta.Assumes = Assumption{AllOf: all}
	onMachines := func(a Assumption) bool { return a.Feature != kubernetesFeature }
	meta.Kubernetes = meta.Kubernetes || meta.Assumes.unmet(onMachines) != ""
	return nil
}

func parseAssumptions(items []any) ([]Assumption, error) {
	var all []Assumption
	for _, item := range items {
		a, err := parseAssumption(item)
		if err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

func parseAssumption(item any) (a Assumption, err error) {
	if text, ok := item.(string); ok {
		return parseFeature(text)
	}
	group, _ := item.(map[string]any)
	if all, ok := group["all-of"].([]any); ok && len(group) == 1 {
		a.AllOf, err = parseAssumptions(all)
	} else if choices, ok := group["any-of"].([]any); ok && len(group) == 1 {
		a.AnyOf, err = parseAssumptions(choices)
	} else {
		err = errors.New(`an item is neither a feature nor a group; write one such as "juju >= 3.1", or "any-of:" or "all-of:" with a list`)
	}
	return a, err
}

// parseFeature reads "juju", "juju >= 3.1" or "juju<4".
func parseFeature(text string) (Assumption, error) {
	a, valid := Assumption{Feature: strings.TrimSpace(text)}, true
	for _, op := range []string{">=", "<"} {
		if name, number, found := strings.Cut(text, op); found {
			a = Assumption{Feature: strings.TrimSpace(name), Op: op, Version: strings.TrimSpace(number)}
			_, valid = parseFeatureVersion(a.Version)
			break
		}
	}
	if !valid || !isEndpointName(a.Feature) {
		return a, errors.Errorf(`%.64q is not a feature; write a name, alone or with >= or < and a version, such as "juju >= 3.1"`, text)
	}
	return a, nil
}

// parseFeatureVersion reads "3", "3.6", "3.6.4", "3.6.4.1" or "3.6-rc1" as numbers
// that compare in order. A pre-release comes before its release.
func parseFeatureVersion(text string) (numbers [5]int, ok bool) {
	text, tag, tagged := strings.Cut(text, "-")
	parts := strings.Split(text, ".")
	if tagged {
		numbers[4] = -1
	}
	if len(parts) > 4 || tagged && !isWord(tag) {
		return numbers, false
	}
	for i, part := range parts {
		n, err := strconv.ParseUint(part, 10, 31)
		if err != nil {
			return numbers, false
		}
		numbers[i] = int(n)
	}
	return numbers, true
}

// provided reports whether Reeve has one feature, in the version asked for.
func provided(a Assumption) bool {
	have, _ := parseFeatureVersion(version.Juju)
	want, _ := parseFeatureVersion(a.Version)
	older := slices.Compare(have[:], want[:]) < 0
	return a.Feature == jujuFeature && (a.Op == "" || older == (a.Op == "<"))
}

// unmet names what is lacking, if anything is, given which features there are.
func (a Assumption) unmet(has func(Assumption) bool) string {
	if a.Feature != "" {
		if has(a) {
			return ""
		}
		return strings.TrimSpace(a.Feature + " " + a.Op + " " + a.Version)
	}
	var lacking []string
	for _, part := range slices.Concat(a.AllOf, a.AnyOf) {
		if what := part.unmet(has); what != "" {
			lacking = append(lacking, what)
		}
	}
	switch {
	case len(lacking) < len(a.AnyOf):
		return ""
	case len(lacking) < 2:
		return strings.Join(lacking, "")
	case len(a.AnyOf) > 0:
		return "any of (" + strings.Join(lacking, ", ") + ")"
	}
	return "all of (" + strings.Join(lacking, ", ") + ")"
}

// CheckRunnable refuses a charm that Reeve cannot run, and names what it lacks.
func (m Meta) CheckRunnable() error {
	refuse := func(format string, args ...any) error {
		return fault.New(errors.NotSupported, "charm %q "+format, append([]any{m.Name}, args...)...)
	}
	const remedy = ", but Reeve provides only juju " + version.Juju + "; use a revision of the charm that needs no more"
	switch lacking := m.Assumes.unmet(provided); {
	case m.Kubernetes && strings.Contains(lacking, kubernetesFeature):
		return refuse("assumes %s, so it is for Kubernetes, which is not supported; use a machine charm", kubernetesFeature)
	case m.Kubernetes:
		return refuse("is for Kubernetes, which is not supported; use a machine charm")
	case lacking != "":
		return refuse("assumes %.300s"+remedy, lacking)
	case !provided(Assumption{Feature: jujuFeature, Op: ">=", Version: cmp.Or(m.MinJujuVersion, "0")}):
		return refuse("has min-juju-version %s"+remedy, m.MinJujuVersion)
	}
	return nil
}
