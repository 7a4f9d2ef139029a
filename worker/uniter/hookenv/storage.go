package hookenv

func storageTools() toolTable { return nil }
