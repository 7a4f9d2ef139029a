package apiserver

func upgradeMethods() []method {
	return []method{}
}

func upgradeRoutes() []route {
	return []route{}
}
