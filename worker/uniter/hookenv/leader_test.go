package hookenv

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestIsLeader(t *testing.T) {
	type step struct {
		wait, delay time.Duration
		// holder and term, if set, are elected before the question.
		holder  string
		term    int64
		newHook bool

		leads  bool
		claims int
	}
	for name, steps := range map[string][]step{
		"a promise is reused, in later hooks too, while 30 s of it are left": {
			{leads: true, claims: 1},
			{wait: 5 * time.Second, newHook: true, leads: true, claims: 1},
			{wait: time.Millisecond, leads: true, claims: 2},
		},
		"a slow answer is asked for again": {{delay: 6 * time.Second, leads: true, claims: 2}},
		"false costs no call, and stays false until the next hook": {
			{holder: "web/1", term: 8},
			{holder: "web/0", term: 9},
			{newHook: true, leads: true, claims: 1},
		},
		"a deposed leader hears it when its promise is too short": {
			{leads: true, claims: 1},
			{wait: time.Minute, holder: "web/1", term: 8, claims: 1},
		},
		"one hook never spans two terms": {
			{leads: true, claims: 1},
			{wait: time.Minute, holder: "web/0", term: 9, claims: 2},
			{newHook: true, leads: true, claims: 2},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, controller := newContext(changed, "web/0")
			for i, s := range steps {
				time.Sleep(s.wait)
				if controller.delay = s.delay; s.holder != "" {
					controller.elect(s.holder, s.term)
				}
				if s.newHook {
					c = New(c.Config)
				}
				if leads, err := c.leads(t.Context()); leads != s.leads || controller.claims != s.claims || err != nil {
					t.Errorf("%s: step %d: got %v, %v after %d claims", name, i, leads, err, controller.claims)
				}
			}
		})
	}
}
