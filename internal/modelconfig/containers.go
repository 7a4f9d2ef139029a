package modelconfig

import "strconv"

// ContainerWorkers bounds the containers that each host starts at once.
func (c Config) ContainerWorkers() int {
	n, _ := strconv.Atoi(c.Get("num-container-provision-workers")) // Checked when it was set.
	return n
}
