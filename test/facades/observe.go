package facades

import (
	"encoding/json"
	"os"
	"strings"
	"sync"

	"github.com/reeve-project/reeve/internal/rpc"
)

// BuildTag makes a reeve that calls CheckReplies.
const BuildTag = "checkreplies"

const (
	schemaEnv, reportEnv = "REEVE_TEST_SCHEMA", "REEVE_TEST_REPLIES"
	checkedMark          = "checked "
)

// Env returns the environment in which a controller checks its replies and writes to
// report. It is empty if there is no schema.
func Env(report string) []string {
	path, err := Find()
	if err != nil {
		return nil
	}
	return []string{schemaEnv + "=" + path, reportEnv + "=" + report}
}

// ReadReport returns the methods whose replies were checked, and what was wrong with any.
func ReadReport(report string) (checked, faults []string) {
	data, _ := os.ReadFile(report) // There is none if no controller ran.
	for line := range strings.Lines(string(data)) {
		if line, ok := strings.CutPrefix(strings.TrimSpace(line), checkedMark); ok {
			checked = append(checked, line)
		} else {
			faults = append(faults, line)
		}
	}
	return checked, faults
}

// CheckReplies makes this process check each reply of Juju's facades, if it has what Env gives.
func CheckReplies() {
	report := os.Getenv(reportEnv)
	if report == "" {
		return
	}
	load := sync.OnceValues(func() (map[string]Facade, error) { return Load(os.Getenv(schemaEnv)) })
	var noted sync.Map
	note := func(line string) {
		if _, before := noted.LoadOrStore(line, true); before {
			return
		}
		// It fails only once the test has ended, and its folder has gone.
		if file, err := os.OpenFile(report, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			_, _ = file.WriteString(line + "\n")
			file.Close()
		}
	}
	rpc.Observe = func(req rpc.Request, result any) {
		if strings.HasPrefix(req.Facade, "Agent") || strings.HasPrefix(req.Facade, "Reeve") {
			return
		}
		all, err := load()
		if err != nil {
			note("cannot read the schema: " + err.Error())
		}
		// The file has only the newest version, and not every facade.
		f, listed := all[req.Facade]
		if !listed || req.Version < f.Version && f.Schema.Properties[req.Method] == nil {
			return
		}
		reply, _ := json.Marshal(result) // Check reports what is not JSON.
		for _, fault := range f.Check(req.Method, reply) {
			note(fault)
		}
		note(checkedMark + req.Facade + "." + req.Method)
	}
}
