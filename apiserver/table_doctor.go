package apiserver

func doctorMethods() []method {
	return []method{}
}
