package modelconfig

import (
	"maps"
	"strings"
)

// Masked returns c for those who may only look: without the user data, or the user
// and password in any URL.
func (c Config) Masked() Config {
	const hidden = "(hidden)"
	masked := maps.Clone(c)
	for name, value := range c {
		isURL := strings.HasSuffix(name, "-proxy") || strings.HasSuffix(name, "-mirror") || strings.HasSuffix(name, "-url")
		// It is not parsed, since a malformed URL has a password too.
		if at := strings.LastIndexByte(value, '@'); isURL && at >= 0 {
			scheme, _, ok := strings.Cut(value[:at], "://")
			if masked[name] = hidden + value[at:]; ok {
				masked[name] = scheme + "://" + masked[name]
			}
		} else if k, _ := lookup(name); k.kind == cloudConfig && value != "" {
			masked[name] = hidden
		}
	}
	return masked
}
