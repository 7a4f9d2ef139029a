package state

import (
	"strconv"
	"testing"
	"time"
)

func TestReceiptsAreKeptWhileTheyAreFewOrYoung(t *testing.T) {
	s, now, n := &snapshot{tree: new(forest)}, time.Now(), 0
	add := func(count int) int {
		for range count {
			tx := newTxn(s, now)
			tx.addReceipt(strconv.Itoa(n), nil)
			s, n = tx.snapshot, n+1
		}
		return len(list[receipt](s, oldestReceipts))
	}
	if kept := add(maxReceipts + 10); kept != maxReceipts {
		t.Errorf("a burst leaves %d", kept)
	}
	for range maxReceipts {
		now = now.Add(receiptAge)
		add(1)
	}
	if kept := add(0); kept != minReceipts {
		t.Errorf("a trickle leaves %d", kept)
	}
}
