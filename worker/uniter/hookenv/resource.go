package hookenv

func resourceTools() toolTable { return nil }
