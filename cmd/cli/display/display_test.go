package display

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestControlCharactersAreSpeltOut(t *testing.T) {
	const hostile = "a\x1b[2J\r\n\tb\u009b\u202e\x7f\x9b é"
	if got, want := Line(hostile), `a\x1b[2J\r\n\tb\u009b\u202e\x7f`+"\ufffd é"; got != want {
		t.Errorf("Line gave %q, want %q", got, want)
	}
	if got, want := Text(hostile), `a\x1b[2J\r`+"\n\t"+`b\u009b\u202e\x7f`+"\ufffd é"; got != want {
		t.Errorf("Text gave %q, want %q", got, want)
	}
}

func TestTruncateCountsColumns(t *testing.T) {
	for line, want := range map[string]string{"abcde": "abcde", "abcdef": "abcd…", "日本語": "日本…", "a日本語": "a日…"} {
		if got := Truncate(line, 5); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestATableLinesUpAndDropsEmptyColumns(t *testing.T) {
	table := NewTable("Name", "Unused", "N", "Note")
	if got := table.Render(false); got != "" {
		t.Errorf("a table with no rows is %q", got)
	}
	table.Row("日本語", "", 1, "")
	table.Row(Cell{"e\u0301", Red}, "", "", "x\ny")
	if diff := cmp.Diff("Name    N  Note\n日本語  1\ne\u0301          x\\ny\n", table.Render(false)); diff != "" {
		t.Error(diff)
	}
	if got := table.Render(true); !strings.HasSuffix(got, "\x1b[31me\u0301\x1b[0m          x\\ny\n") {
		t.Errorf("in colour it is %q", got)
	}
}

func TestProgressInALogIsSparing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		p := NewProgress(&log, false)
		p.Step("first")
		for i := range 6 {
			p.Set(fmt.Sprint("busy ", i))
			time.Sleep(1100 * time.Millisecond)
		}
		time.Sleep(65 * time.Second)
		p.Step("")
		time.Sleep(time.Hour)
		p.Close()
		if diff := cmp.Diff("busy 4 (5.0s)\nbusy 5 (10.0s)\nbusy 5 (1m10s)\nfirst: done in 1m12s\n", log.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestProgressOnATerminalIsOneLineThatFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		p := newProgress(&screen, &screen, func() int { return 16 })
		p.Set("waiting for a long time")
		time.Sleep(redrawEvery * 3 / 2)
		fmt.Fprintln(p, "news\a")
		time.Sleep(redrawEvery)
		p.Close()
		const want = "\rwaiting… (0.1s)\x1b[K\r\x1b[Knews\\a\n\rwaiting… (0.2s)\x1b[K\r\x1b[K"
		if diff := cmp.Diff(want, screen.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestQuietProgressShowsOnlyNews(t *testing.T) {
	var log strings.Builder
	p := NewProgress(&log, true)
	p.Step("first")
	fmt.Fprintln(p, "news")
	p.Step("")
	p.Close()
	if log.String() != "news\n" {
		t.Errorf("got %q", log.String())
	}
}
