package apiserver

func taskSamples(f *fixture) []sample { return nil }
