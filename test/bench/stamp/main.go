// Command stamp is a hook that does nothing but add the time, in nanoseconds, to
// the file "stamps" in its working directory.
package main

import (
	"os"
	"strconv"
	"time"
)

func main() {
	file, err := os.OpenFile("stamps", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.WriteString(strconv.FormatInt(time.Now().UnixNano(), 10) + "\n")
	}
	if err != nil {
		os.Stderr.WriteString("ERROR " + err.Error() + "\n")
		os.Exit(1)
	}
}
