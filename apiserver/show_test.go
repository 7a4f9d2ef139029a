package apiserver

func showSamples(f *fixture) []sample { return nil }
