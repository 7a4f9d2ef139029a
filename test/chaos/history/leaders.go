package history

import (
	"math"
	"time"

	"github.com/anishathalye/porcupine"
)

// guarantee is how long a unit leads after it has asked is-leader, and been told True.
const guarantee = 30 * time.Second

// Promises objects if two units of an application were sure to lead at one moment.
// A unit's promises end with its last hook.
func Promises(runs []*Run) []string {
	ends := map[string]time.Duration{}
	for _, r := range runs {
		if r.Hook == "remove" {
			ends[r.Unit] = r.Notes["begin"].At
		}
	}
	type promise struct {
		*Run
		from, until time.Duration
	}
	var o objections
	var earlier []promise
	for _, r := range runs {
		p := promise{r, r.Notes["leads"].At, r.Notes["ask"].At + guarantee}
		if end, ok := ends[r.Unit]; ok {
			p.until = min(p.until, end)
		}
		if !r.noted("leads") {
			continue
		}
		for _, q := range earlier {
			if both := min(p.until, q.until) - max(p.from, q.from); both > Tick && p.Unit != q.Unit && p.Application() == q.Application() {
				o.add("two leaders for %v: %v and %v", both, q.Run, p.Run)
				break
			}
		}
		earlier = append(earlier, p)
	}
	return o
}

// access is a read or a write of a leader's setting.
type access struct {
	write bool
	value string
}

// LeaderWrites objects unless what each application's leaders read and wrote is
// linearizable. A write that was not acknowledged may land at any later time, or never.
func LeaderWrites(runs []*Run) []string {
	register := porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, _ any) (bool, any) {
			a := input.(access)
			return a.write || a.value == state, a.value
		},
	}
	var o objections
	for app, runs := range groupBy(runs, (*Run).Application) {
		if result := porcupine.CheckOperationsTimeout(register, accesses(runs), time.Minute); result != porcupine.Ok {
			o.add("the leader's settings of %s are not linearizable (%s)", app, result)
		}
	}
	return o
}

func accesses(runs []*Run) (ops []porcupine.Operation) {
	wasRead := map[string]bool{}
	for _, r := range runs {
		if read, ok := r.Notes["read"]; ok {
			wasRead[read.Text] = true
			// leader-get answers as of is-leader.
			ops = append(ops, porcupine.Operation{Input: access{false, read.Text}, Call: int64(r.Notes["ask"].At), Return: int64(read.At + Tick)})
		}
	}
	for _, r := range runs {
		write := r.Notes["write"]
		op := porcupine.Operation{Input: access{true, write.Text}, Call: int64(write.At), Return: math.MaxInt64}
		if r.noted("wrote") {
			op.Return = int64(r.Notes["wrote"].At + Tick)
		}
		// One in doubt that nobody read may as well not have landed, and would double the search.
		if r.noted("wrote") || r.noted("write") && wasRead[write.Text] {
			ops = append(ops, op)
		}
	}
	return ops
}
