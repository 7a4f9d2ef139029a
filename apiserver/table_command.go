package apiserver

func commandMethods() []method {
	return []method{}
}
