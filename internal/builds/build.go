// Package builds identifies Reeve's binaries, and lets a daemon replace its own.
//
// Any two releases meet here, so its JSON, its files and its command lines can gain
// fields but never change.
package builds

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/version"
)

// Running is the program of this process, even if its file has been replaced.
const Running = "/proc/self/exe"

// MaxSize is that of the largest binary.
const MaxSize = 512 << 20

// Build is one binary. Its checksum identifies it.
type Build struct {
	SHA256  string `json:"sha256,omitempty"`
	Size    int64  `json:"size,omitempty"`
	Version string `json:"version"`
	// These are as in package version.
	Format         int `json:"format"`
	OldestFormat   int `json:"oldest-format"`
	AgentAPI       int `json:"agent-api"`
	OldestAgentAPI int `json:"oldest-agent-api"`
}

// String reads as "0.2.0 (1f0c3a9e)", since two builds may have one version.
func (b Build) String() string { return fmt.Sprintf("%s (%.8s)", b.Version, b.SHA256) }

// Order tells a daemon which build to run.
type Order struct {
	// ID is new with each order, so that one which has failed can be given again.
	ID    string `json:"id"`
	Build Build  `json:"build"`
	// Patience is how long the build has to get in touch.
	Patience time.Duration `json:"patience"`
}

// Outcome is a daemon's answer to an order.
type Outcome struct {
	Order   string `json:"order"`
	Running Build  `json:"running"`
	// Failure is why that is not the build that was ordered.
	Failure string `json:"failure,omitempty"`
}

func description() Build {
	return Build{
		Version: version.Reeve, Format: version.Format, OldestFormat: version.OldestFormat,
		AgentAPI: version.AgentAPI, OldestAgentAPI: version.OldestAgentAPI,
	}
}

var own struct {
	sync.Mutex
	Build
}

// Own returns the build that is running. The first call reads all of it.
func Own() (Build, error) {
	own.Lock()
	defer own.Unlock()
	if own.SHA256 != "" {
		return own.Build, nil
	}
	binary, err := os.Open(Running)
	if err == nil {
		defer binary.Close()
		own.Build = description()
		own.SHA256, own.Size, err = Sum(binary)
	}
	return own.Build, errors.Annotate(err, "cannot read Reeve's own binary")
}

// Sum returns the checksum and the size of a binary.
func Sum(binary io.Reader) (string, int64, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, binary)
	if err != nil {
		return "", 0, err
	}
	return hex.EncodeToString(sum.Sum(nil)), size, nil
}

// CheckReads refuses a build that cannot run on a database of that format.
func (b Build) CheckReads(format int) error {
	switch {
	case format > b.Format:
		return fault.New(errors.NotValid, "the database has format %d, and Reeve %s reads none after %d; use a later release", format, b, b.Format)
	case format < b.OldestFormat:
		return fault.New(errors.NotValid, "the database has format %d, and Reeve %s reads none before %d; upgrade to an earlier release first", format, b, b.OldestFormat)
	}
	return nil
}

// CheckServes refuses a pair of builds unless agents can run the second under
// controllers that run b.
func (b Build) CheckServes(agents Build) error {
	switch {
	case agents.AgentAPI > b.AgentAPI || compareVersions(agents.Version, b.Version) > 0:
		return fault.New(errors.NotValid, "agents on Reeve %s would be ahead of controllers on %s", agents, b)
	case agents.AgentAPI < b.OldestAgentAPI:
		return fault.New(errors.NotValid, "agents on Reeve %s are too old for controllers on %s", agents, b)
	}
	return nil
}

// Before reports whether b is of an earlier release than other.
func (b Build) Before(other Build) bool { return compareVersions(b.Version, other.Version) < 0 }

// compareVersions goes by the numbers alone, so 1.2.0-rc1 is the same as 1.2.0.
func compareVersions(a, b string) int {
	numbers := func(text string) []int {
		all := make([]int, 3)
		text = strings.TrimPrefix(text[:strings.IndexAny(text+"-", "-+")], "v")
		for i, part := range strings.SplitN(text, ".", len(all)) {
			all[i], _ = strconv.Atoi(part)
		}
		return all
	}
	return slices.Compare(numbers(a), numbers(b))
}
