//go:build interop

package libjuju

const recorded = 53

var skippedUpstream, beyondReeve, beyondTheSandbox []string
