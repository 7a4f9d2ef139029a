package apiserver

func containerMethods() []method {
	return []method{}
}
