package apiserver

func refreshMethods() []method { return nil }

func refreshRoutes() []route { return nil }
