package apiserver

func bundleMethods() []method {
	return []method{}
}
