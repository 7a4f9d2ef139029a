package local

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// BenchmarkFleet shows whether the cost of an instance grows with their number.
func BenchmarkFleet(b *testing.B) {
	for _, size := range []int{1, 50, 500} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c := newCloud(b)
			c.binary = filepath.Join(c.Dir(create(b, c, "")), binaryName)
			each := func(do func(i int) error) time.Duration {
				began := time.Now()
				var g errgroup.Group
				g.SetLimit(16)
				for i := range size {
					g.Go(func() error { return do(i) })
				}
				check(b, g.Wait())
				return time.Since(began)
			}
			var starting, destroying time.Duration
			ids := make([]string, size)
			for b.Loop() {
				starting += each(func(i int) error {
					inst, err := c.Start(b.Context(), spec(idle))
					ids[i] = inst.ID
					return err
				})
				destroying += each(func(i int) error { return c.Destroy(b.Context(), ids[i]) })
			}
			b.ReportMetric(starting.Seconds()*1000/float64(b.N*size), "ms/start")
			b.ReportMetric(destroying.Seconds()*1000/float64(b.N*size), "ms/destroy")
		})
	}
}
