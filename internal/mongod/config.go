package mongod

import (
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/pki"
)

// ReplicaSet is the name of the replica set that every mongod belongs to.
const ReplicaSet = "reeve"

// What a Config's Dir holds. Later releases must find these where they are.
const (
	dataDir  = "db"
	keyFile  = "key"
	caFile   = "ca.pem"
	certFile = "server.pem"
	logFile  = "mongod.log"
	lockFile = "running.lock"
)

// Config describes one mongod.
type Config struct {
	// Binary is the program's path, from Find or Ensure.
	Binary string
	// Dir holds the data, the key file and the log. It is made if missing.
	Dir string
	// Address is the one IP address to listen on.
	Address string
	Port    int
	// Key is the replica set's shared secret: 6 to 1024 letters and digits.
	Key string
	// CA, if there is one, signs mongod's certificate. mongod then speaks only TLS, and
	// only to those who have a certificate from the same.
	CA pki.CA
	// DieWithParent has the kernel kill mongod when this process ends, for
	// throwaway databases. Otherwise mongod lives on, to be adopted.
	DieWithParent bool
}

func (c Config) validate() error {
	_, addrErr := netip.ParseAddr(c.Address)
	switch {
	case c.Binary == "":
		return invalid("no mongod program is named")
	case c.Dir == "":
		return invalid("no folder is named for the database")
	case addrErr != nil:
		return invalid("%q is not an IP address", c.Address)
	case c.Port < 1 || c.Port > 65535:
		return invalid("port %d is not between 1 and 65535", c.Port)
	case len(c.Key) < 6 || len(c.Key) > 1024 || strings.ContainsFunc(c.Key, notAlphanumeric):
		return invalid("the replica set's key must be 6 to 1024 letters and digits")
	}
	return nil
}

func invalid(format string, args ...any) error {
	return fault.New(errors.NotValid, format, args...)
}

func notAlphanumeric(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

func (c Config) path(name string) string { return filepath.Join(c.Dir, name) }

// replicaSetArg marks a process as one of our mongods; see findRunning.
const replicaSetArg = "--replSet=" + ReplicaSet

// listenArgs are the arguments that say where mongod is to be reached.
func (c Config) listenArgs() []string {
	args := []string{"--bind_ip=" + c.Address, "--port=" + strconv.Itoa(c.Port)}
	if strings.Contains(c.Address, ":") {
		args = append(args, "--ipv6")
	}
	if c.CA.Cert != "" {
		args = append(args, "--tlsMode=requireTLS")
	}
	return args
}

func (c Config) args() []string {
	args := c.listenArgs()
	if c.CA.Cert != "" {
		args = append(args, "--tlsCAFile="+c.path(caFile), "--tlsCertificateKeyFile="+c.path(certFile))
	}
	return append(args,
		replicaSetArg,
		"--dbpath="+c.path(dataDir),
		"--keyFile="+c.path(keyFile),
		// Or any local user could make the first database user before we do.
		"--setParameter=enableLocalhostAuthBypass=false",
		// Or it aborts in a container that may not lock memory. Its key is on disk anyway.
		"--setParameter=disabledSecureAllocatorDomains=*",
		"--nounixsocket",
		"--noscripting",
		"--quiet",
		// The log would quote slow commands whole, with any secrets they store.
		"--slowOpSampleRate=0",
		"--setParameter=diagnosticDataCollectionEnabled=false",
		"--wiredTigerCacheSizeGB=0.25",
		"--oplogSize=128",
		// The default sets aside 300 MB of journal before the first write.
		// Smaller files, made when needed, are just as durable.
		"--wiredTigerEngineConfigString=log=(prealloc=false,file_max=16MB)",
		// Or a member that is not primary lingers for 15 s after SIGTERM.
		"--setParameter=shutdownTimeoutMillisForSignaledShutdown=0",
	)
}
