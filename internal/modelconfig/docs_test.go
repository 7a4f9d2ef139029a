package modelconfig

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasEachKeyWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range keys {
		_, rest, listed := strings.Cut(string(page), "`"+k.name+"`")
		if row, _, _ := strings.Cut(rest, "\n"); !listed || !k.inert && k.def != "" && !strings.Contains(row, "| `"+k.def+"` |") {
			t.Errorf("docs/settings.md lacks %s, or its default %q", k.name, k.def)
		}
	}
}
