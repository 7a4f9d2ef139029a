package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
)

// maxReceipts is how many of a scope's latest keyed changes are remembered.
const maxReceipts = 4096

// receipt is the answer to a keyed change, stored with its effect. Receipts
// form a ring, so old ones need no pruning.
type receipt struct {
	Number int64           `json:"number"`
	Key    string          `json:"key"`
	Answer json.RawMessage `json:"answer"`
}

func (r receipt) key() string { return "receipt/" + strconv.FormatInt(r.Number%maxReceipts, 10) }

// The second has the latest first, which spares each change the write of a counter.
func (r receipt) indexes() []string {
	return []string{"receipt-by-key/" + r.Key, latestReceipts + sortable(math.MaxInt64-r.Number)}
}

const latestReceipts = "latest-receipt/"

func (s *snapshot) nextReceipt() int64 {
	for latest := range scan[receipt](s, latestReceipts, "") {
		return latest.Number + 1
	}
	return 0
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
		t.put(receipt{Number: t.nextReceipt(), Key: key, Answer: data})
		return err
	})
	return answer, err
}
