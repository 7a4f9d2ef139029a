package mongod

import "time"

const MaxLogSize = maxLogSize

func (p *Process) StopWithin(grace time.Duration) error { return p.stop(grace) }
