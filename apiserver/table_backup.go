package apiserver

func backupMethods() []method {
	return []method{}
}

func backupRoutes() []route {
	return []route{}
}
