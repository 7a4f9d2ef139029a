package apiserver

func toolMethods() []method { return nil }
