package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// samples are the repeated measurements of one thing.
type samples []float64

func (s *samples) addTime(d time.Duration) { *s = append(*s, d.Seconds()) }

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[min(len(s)*p/100, len(s)-1)]
}

// A unit formats a sample.
type unit func(float64) string

func seconds(v float64) string {
	switch {
	case v >= 1:
		return fmt.Sprintf("%.2f s", v)
	case v >= 0.01:
		return fmt.Sprintf("%.0f ms", v*1e3)
	}
	return fmt.Sprintf("%.2f ms", v*1e3)
}

const megabyte = 1e6

func megabytes(v float64) string { return fmt.Sprintf("%.1f MB", v/megabyte) }

func kilobytes(v float64) string { return fmt.Sprintf("%.0f kB", v/1e3) }
func count(v float64) string     { return fmt.Sprintf("%.0f", v) }
func perSecond(v float64) string { return fmt.Sprintf("%.0f/s", v) }
func percent(v float64) string   { return fmt.Sprintf("%.1f%%", v*100) }

// A row is one line of the table. Its floor and its target are optional.
type row struct {
	what    string
	unit    unit
	samples samples

	floorName string
	floor     samples

	// The target bounds the median, or else its ratio to the floor's.
	limit, limitRatio, leastRatio float64
}

// tenfold is the row that holds a figure against the same at a tenth of the size.
func tenfold(what string, u unit, full, tenth samples) row {
	return row{what: what, unit: u, samples: full, floorName: "at a tenth", floor: tenth, limitRatio: 12}
}

func (r row) cells() []string {
	median := r.samples.median()
	spread, floor, ratio, target, result := "-", "-", "-", "-", "-"
	if len(r.samples) > 1 {
		spread = r.unit(slices.Min(r.samples)) + " to " + r.unit(slices.Max(r.samples))
	}
	if len(r.floor) > 0 {
		floor = r.unit(r.floor.median()) + " " + r.floorName
		ratio = fmt.Sprintf("%.2f×", median/r.floor.median())
	}
	switch {
	case r.leastRatio > 0:
		target, result = fmt.Sprintf("at least %g×", r.leastRatio), verdict(median >= r.leastRatio*r.floor.median())
	case r.limitRatio > 0 && len(r.floor) > 0:
		target, result = fmt.Sprintf("%g×", r.limitRatio), verdict(median <= r.limitRatio*r.floor.median())
	case r.limit > 0:
		target, result = r.unit(r.limit), verdict(median < r.limit)
	}
	return []string{r.what, r.unit(median), spread, floor, ratio, target, result}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func printTable(out io.Writer, rows []row) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "What\tMedian\tSpread\tFloor\tRatio\tTarget\tResult")
	for _, r := range rows {
		fmt.Fprintln(w, strings.Join(r.cells(), "\t"))
	}
	_ = w.Flush() // There is nowhere else to print it.
}
