package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"time"
)

// A scope remembers its latest keyed changes: minReceipts for good, so that they outlast any
// outage, and up to maxReceipts for as long as a client may go on trying.
const (
	minReceipts, maxReceipts = 256, 4096
	receiptAge               = 5 * time.Minute
)

// receipt is the answer to a keyed change, stored with its effect. Receipts form a ring.
type receipt struct {
	Number int64           `json:"number"`
	Key    string          `json:"key"`
	Answer json.RawMessage `json:"answer"`
	At     time.Time       `json:"at"`
}

func (r receipt) key() string { return "receipt/" + strconv.FormatInt(r.Number%maxReceipts, 10) }

// The second has the latest first, which spares each change the write of a counter.
func (r receipt) indexes() []string {
	return []string{"receipt-by-key/" + r.Key, latestReceipts + sortable(math.MaxInt64-r.Number), oldestReceipts + sortable(r.Number)}
}

const latestReceipts, oldestReceipts = "latest-receipt/", "oldest-receipt/"

func (t *txn) addReceipt(key string, answer []byte) {
	r := receipt{Key: key, Answer: answer, At: t.now}
	for latest := range scan[receipt](t.snapshot, latestReceipts, "") {
		r.Number = latest.Number + 1
		break
	}
	// Two go for each that comes, so that a burst wears off.
	var spent []receipt
	for old := range scan[receipt](t.snapshot, oldestReceipts, "") {
		if len(spent) == 2 || old.Number > r.Number-minReceipts || t.now.Sub(old.At) < receiptAge {
			break
		}
		spent = append(spent, old)
	}
	for _, old := range spent {
		t.remove(old.key())
	}
	t.put(r)
}

// transaction is a ControllerTx or a ModelTx.
type transaction interface {
	inner() *txn
}

// Once makes a change that must not be made twice. If one with the same key
// has been stored, Once returns that one's answer without calling f.
func Once[S any, T transaction, R any](ctx context.Context, s *Scope[S, T], key string, f func(T) (R, error)) (R, error) {
	sum := sha256.Sum256([]byte(key))
	key = hex.EncodeToString(sum[:16])
	var answer R
	err := s.Change(ctx, func(tx T) (err error) {
		t := tx.inner()
		if r, ok := get[receipt](t.snapshot, receipt{Key: key}.indexes()[0]); ok {
			return json.Unmarshal(r.Answer, &answer)
		}
		if answer, err = f(tx); err != nil || len(t.written) == 0 {
			return err
		}
		data, err := json.Marshal(answer)
		t.addReceipt(key, data)
		return err
	})
	return answer, err
}
