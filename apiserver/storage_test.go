package apiserver

func storageSamples(f *fixture) []sample { return nil }
