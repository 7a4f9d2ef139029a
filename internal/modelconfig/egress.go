package modelconfig

// EgressSubnets returns the networks that the units' traffic is said to come
// from, if the operator has named any.
func (c Config) EgressSubnets() []string {
	prefixes, _ := parseCIDRs(c.Get("egress-subnets")) // Checked when it was set.
	var subnets []string
	for _, prefix := range prefixes {
		subnets = append(subnets, prefix.String())
	}
	return subnets
}
