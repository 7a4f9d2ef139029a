package hookenv

// Task is what the tools of a running task read and write.
type Task struct{}

func actionTools() toolTable { return nil }
