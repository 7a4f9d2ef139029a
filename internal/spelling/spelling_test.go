package spelling

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"type", "default", "num_units", "read-only", "to", "tags"}
	for word, want := range map[string]string{
		"tpye": "type", "TYPE": "type", "defualt": "default", "defaults": "default", "dfaul": "", "num-units": "num_units",
		"read_only": "read-only", "readonly": "read-only", "do": "", "tips": "", "": "", "description": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
