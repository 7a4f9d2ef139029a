package params

// Diagnose changes nothing, and answers even when the database does not.
var Diagnose = Method[None, Diagnosis]{"ReeveController", 1, "Diagnose"}

// Diagnosis is what `reeve doctor` shows.
type Diagnosis struct {
	// Healthy means that no check found anything, or could not be made.
	Healthy bool    `json:"healthy" yaml:"healthy"`
	Checks  []Check `json:"checks" yaml:"checks"`
}

// The results of a check.
const (
	CheckOK    = "ok"
	CheckWrong = "wrong"
	// CheckUnknown means that it could not be made.
	CheckUnknown = "unknown"
)

// Check is one part of a diagnosis.
type Check struct {
	Name   string `json:"name" yaml:"name"`
	Result string `json:"result" yaml:"result"`
	// Detail says what was looked at, or why nothing could be.
	Detail   string    `json:"detail" yaml:"detail"`
	Findings []Finding `json:"findings,omitempty" yaml:"findings,omitempty"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Subject string `json:"subject" yaml:"subject"`
	Cause   string `json:"cause" yaml:"cause"`
	Remedy  string `json:"remedy" yaml:"remedy"`
}
