package state

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
)

// maxReceipts is how many of a scope's latest keyed changes are remembered.
const maxReceipts = 4096

// receipt is the answer to a keyed change, stored with its effect. Receipts
// form a ring, so old ones need no pruning.
type receipt struct {
	Slot   int             `json:"slot"`
	Key    string          `json:"key"`
	Answer json.RawMessage `json:"answer"`
}

func (r receipt) key() string       { return "receipt/" + strconv.Itoa(r.Slot) }
func (r receipt) indexes() []string { return []string{"receipt-by-key/" + r.Key} }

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
		t.put(receipt{Slot: t.next("receipt", 0) % maxReceipts, Key: key, Answer: data})
		return err
	})
	return answer, err
}
