package password

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/semaphore"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/throttle"
)

const (
	maxLength = 1024
	// One address may fail for one user this often at once, and then once a period.
	freeFailures  = 10
	failurePeriod = 6 * time.Second
)

// Keeper hashes and checks passwords. It remembers each user's, under a key that
// is only in memory, so that just the first login is slow.
type Keeper struct {
	key []byte
	// New passwords have a queue of their own, so that they cannot hold up logins.
	checking, hashing *semaphore.Weighted
	matches           func(hash, password string) bool

	mu       sync.Mutex
	verified map[string][]byte
	doors    map[doorKey]*door
	pruneAt  int
}

// doorKey keeps one caller's failures from locking out another user, or the
// same user elsewhere.
type doorKey struct{ user, address string }

// door admits one try at a time, or a burst of guesses would all pass before
// the first had failed.
type door struct {
	turn     *semaphore.Weighted
	failures throttle.Bucket // Guarded by turn.
	callers  int             // Guarded by Keeper.mu.
}

// NewKeeper returns one that runs at most three hashes at once.
func NewKeeper() *Keeper {
	return &Keeper{
		key: []byte(rand.Text()), checking: semaphore.NewWeighted(2), hashing: semaphore.NewWeighted(1), matches: slowMatches,
		verified: map[string][]byte{}, doors: map[doorKey]*door{},
	}
}

// Hash returns the form in which a new password is stored.
func (k *Keeper) Hash(ctx context.Context, password string) (string, error) {
	if password == "" || len(password) > maxLength {
		return "", fault.New(errors.NotValid, "a password must have from 1 to %d bytes; choose another", maxLength)
	}
	if err := k.hashing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer k.hashing.Release(1)
	return slowHash(password), nil
}

// Check reports whether a user's hash was made from password. It fails, without
// looking, if the address has failed too often.
func (k *Keeper) Check(ctx context.Context, user, address, hash, password string) (bool, error) {
	if !isSlow(hash) {
		// It is a random one, which cannot be guessed, or there is none.
		return secret.Matches(hash, password), nil
	}
	d, leave := k.door(doorKey{user, address})
	defer leave()
	if err := d.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer d.turn.Release(1)
	rate := throttle.Rate{Every: failurePeriod, Burst: freeFailures}
	if wait := d.failures.Wait(rate); wait > 0 {
		return false, fault.New(errors.Unauthorized, "too many failed logins as %s from %s; try again in %v", user, address, wait.Truncate(time.Second)+time.Second)
	}
	// A caller that hangs up has still learnt that the answer was not a quick yes.
	ok, err := k.verify(ctx, user, hash, password)
	if !ok {
		d.failures.Count(rate)
	}
	return ok, err
}

func (k *Keeper) verify(ctx context.Context, user, hash, password string) (bool, error) {
	mac := hmac.New(sha256.New, k.key)
	mac.Write([]byte(hash + "\x00" + password))
	sum := mac.Sum(nil)
	k.mu.Lock()
	known := hmac.Equal(k.verified[user], sum)
	k.mu.Unlock()
	if known {
		return true, nil
	}
	if err := k.checking.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer k.checking.Release(1)
	if !k.matches(hash, password) {
		return false, nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.verified[user] = sum
	return true, nil
}

func (k *Keeper) door(key doorKey) (_ *door, leave func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.doors) > k.pruneAt {
		maps.DeleteFunc(k.doors, func(_ doorKey, d *door) bool { return d.callers == 0 && d.failures.Idle() })
		k.pruneAt = 2*len(k.doors) + 64
	}
	d := k.doors[key]
	if d == nil {
		d = &door{turn: semaphore.NewWeighted(1)}
		k.doors[key] = d
	}
	d.callers++
	return d, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		d.callers--
	}
}
