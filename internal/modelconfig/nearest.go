package modelconfig

import "github.com/reeve-project/reeve/internal/spelling"

// Nearest returns the known key that name may be a slip for, if any.
func Nearest(name string) string {
	var known []string
	for _, k := range keys {
		known = append(known, k.name)
	}
	return spelling.Nearest(name, known)
}
