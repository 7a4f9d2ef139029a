package apiserver

func clientMethods() []method {
	return []method{}
}
