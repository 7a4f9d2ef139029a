// Package proc finds the host's processes in /proc.
package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Path returns that of one of a process's files.
func Path(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// Scan lists the processes that match.
func Scan(match func(pid int) bool) ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(IDs(names), func(pid int) bool { return !match(pid) }), nil
}

// HasEnv reports whether a process was started with a NAME=value entry.
func HasEnv(pid int, entry string) bool {
	env, _ := os.ReadFile(Path(pid, "environ"))
	return slices.Contains(strings.Split(string(env), "\x00"), entry)
}

// IDs returns those of the words that are numbers.
func IDs(words []string) []int {
	var ids []int
	for _, word := range words {
		if id, err := strconv.Atoi(word); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
