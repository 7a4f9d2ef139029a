//go:build checkreplies

package main

import "github.com/reeve-project/reeve/test/facades"

// The tests' builds hold each reply against Juju's schema.
func init() { facades.CheckReplies() }
