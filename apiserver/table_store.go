package apiserver

func storeMethods() []method {
	return []method{}
}
