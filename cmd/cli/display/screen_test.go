package display

import (
	"regexp"
	"strings"
	"testing"
)

func TestAScreenShowsWhatFitsAndSaysWhatDoesNot(t *testing.T) {
	var out strings.Builder
	s := NewScreen(&out)
	s.Draw(strings.Repeat(Green.Paint("row")+strings.Repeat(".", 100)+"\n", 30))
	s.Warn("lost \x1b]0;it")
	s.Close()
	frames := strings.Split(out.String(), "\x1b[H")
	lines := strings.Split(regexp.MustCompile(`\x1b\[[?0-9]*[a-zA-Z]`).ReplaceAllString(frames[len(frames)-1], ""), "\n")
	if len(frames) != 3 || len(lines) != 24 || lines[0] != `lost \x1b]0;it` || lines[1] != "row"+strings.Repeat(".", 75)+"…" ||
		!strings.HasPrefix(lines[22], "… and 9 more lines") {
		t.Errorf("%d frames, the last %q", len(frames)-1, lines)
	}
}
