package apiserver

func refreshSamples(f *fixture) []sample { return nil }
