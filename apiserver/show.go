package apiserver

func showMethods() []method { return nil }
