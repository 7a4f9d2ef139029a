package password

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHashIsSaltedAndMatchesOnlyItsPassword(t *testing.T) {
	a, b := slowHash("hunter2"), slowHash("hunter2")
	if a == b || !slowMatches(a, "hunter2") || slowMatches(a, "hunter3") {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestGuessesAreLimitedWithoutLockingOthersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hashes atomic.Int64
		k := NewKeeper()
		k.matches = func(hash, password string) bool {
			hashes.Add(1)
			time.Sleep(time.Millisecond)
			return hash == scheme+password
		}
		burst := func(password string) {
			var all sync.WaitGroup
			for range 100 {
				all.Go(func() { _, _ = k.Check(t.Context(), "bob", "here", scheme+"right", password) })
			}
			all.Wait()
		}
		if burst("right"); hashes.Swap(0) != 1 {
			t.Error("a password was not remembered")
		}
		if burst("wrong"); hashes.Load() != freeFailures {
			t.Errorf("%d guesses were tried", hashes.Load())
		}
		if ok, err := k.Check(t.Context(), "bob", "here", scheme+"right", "right"); ok || !strings.Contains(err.Error(), "too many failed") {
			t.Errorf("the remembered password answered a guess: %v, %v", ok, err)
		}
		passes := func(user, address, hash string) bool {
			ok, _ := k.Check(t.Context(), user, address, scheme+hash, "right")
			return ok
		}
		if !passes("bob", "there", "right") || !passes("ann", "here", "right") {
			t.Error("others are locked out")
		}
		if time.Sleep(failurePeriod); !passes("bob", "here", "right") || passes("bob", "there", "changed") {
			t.Error("the limit outlasted its period, or a password its change")
		}
	})
}
