package main

import (
	"strings"
	"testing"
)

func TestRowsAreJudgedByTheirMedian(t *testing.T) {
	for _, tc := range []struct {
		row  row
		want string
	}{
		{row{samples: samples{9, 1, 1.5}, limit: 2}, "|1.50 s|1.00 s to 9.00 s|-|-|2.00 s|met"},
		{row{samples: samples{1, 4}, limit: 2}, "|2.50 s|1.00 s to 4.00 s|-|-|2.00 s|MISSED"},
		{row{samples: samples{1.5}, floor: samples{0.5}, floorName: "f", limitRatio: 3}, "|1.50 s|-|500 ms f|3.00×|3×|met"},
		{row{samples: samples{2}, floor: samples{0.5}, floorName: "f", limitRatio: 3}, "|2.00 s|-|500 ms f|4.00×|3×|MISSED"},
		{row{samples: samples{2}, floor: samples{1}, floorName: "f", leastRatio: 3}, "|2.00 s|-|1.00 s f|2.00×|at least 3×|MISSED"},
		{row{samples: samples{2}, floorName: "absent", limitRatio: 3}, "|2.00 s|-|-|-|-|-"},
		{row{samples: samples{0.002}}, "|2.00 ms|-|-|-|-|-"},
	} {
		tc.row.unit = seconds
		if got := strings.Join(tc.row.cells(), "|"); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
