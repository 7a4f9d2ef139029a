package controller

import "github.com/reeve-project/reeve/worker/dependency"

func (d *daemon) addAudit(*dependency.Engine) error { return nil }
