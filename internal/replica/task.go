package replica

// Task is an action or a command that has not finished.
type Task struct{}
