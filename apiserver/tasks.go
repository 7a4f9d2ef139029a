package apiserver

func taskMethods() []method { return nil }
