package remote

import (
	"net"
	"net/netip"
	"os/user"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Port is SSH's own.
const Port = 22

// Target is an account on a host.
type Target struct {
	User, Host string
	Port       int
}

// ParseTarget reads [USER@]HOST[:PORT]. With no user, it is the current one.
func ParseTarget(text string) (Target, error) {
	t := Target{Host: text, Port: Port}
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		t.User, t.Host = text[:at], text[at+1:]
	} else if me, err := user.Current(); err == nil {
		t.User = me.Username
	}
	if host, port, err := net.SplitHostPort(t.Host); err == nil {
		t.Host = host
		t.Port, _ = strconv.Atoi(port) // A failure leaves it out of range.
	} else if strings.HasPrefix(t.Host, "[") {
		t.Host = strings.TrimSuffix(t.Host[1:], "]")
	}
	_, notIP := netip.ParseAddr(t.Host)
	if !isName(t.User, "@") || notIP != nil && !isName(t.Host, "") || t.Port < 1 || t.Port > 65535 {
		// It is not quoted, since it may be USER:PASSWORD@HOST.
		return t, fault.New(errors.NotValid, "cannot read the host's name; write [USER@]HOST[:PORT], such as ubuntu@10.0.0.5")
	}
	return t, nil
}

func isName(text, others string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return text != "" && text[0] != '-' && len(text) <= 255 && strings.Trim(text, plain+others) == ""
}

// String returns the form that ParseTarget reads.
func (t Target) String() string {
	if t.Port == Port {
		return t.User + "@" + t.Host
	}
	return t.User + "@" + t.address()
}

func (t Target) address() string { return net.JoinHostPort(t.Host, strconv.Itoa(t.Port)) }

// command is what an operator would type to log in.
func (t Target) command() string {
	if t.Port == Port {
		return "ssh " + t.String()
	}
	return "ssh -p " + strconv.Itoa(t.Port) + " " + t.User + "@" + t.Host
}
