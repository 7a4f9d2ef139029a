package maastest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// The operations, for [Server.Inject] and [Server.Calls]. Any other has the name
// of its op or, with none, of its collection: "whoami", "zones", "boot-resources".
const (
	Any      = "*"
	List     = "machines"
	Events   = "query"
	Allocate = "allocate"
	Annotate = "set_workload_annotations"
	Deploy   = "deploy"
	Release  = "release"

	ListDevices  = "GET devices"
	CreateDevice = "POST devices"
	DeleteDevice = "DELETE devices"
	LinkSubnet   = "link_subnet"
)

// Fault is what goes wrong with a request.
type Fault struct {
	// Status is the reply. With none, the connection is cut instead.
	Status int
	Body   string
	// RetryAfter is in seconds.
	RetryAfter int
	// Times is how many requests suffer it. With none, all do until [Server.Heal].
	Times int

	// Lands means that the request takes effect all the same, after Late.
	Lands bool
	Late  time.Duration
	// PowerFails is for a deploy or a release, which commits and then cannot work
	// the power. The node returns to its status, but a release has by then cleared
	// its agent name. The reply is by default 503 with Retry-After. A release that
	// needs no power action succeeds.
	PowerFails bool
	// Before, if set, is no fault: it runs, and then the request is served. It may
	// sleep, and use the Server.
	Before func()
}

// LostReply is one request that takes effect, and is not answered.
func LostReply() Fault { return Fault{Lands: true, Times: 1} }

// Inject queues a fault for an operation, behind any that it has.
func (s *Server) Inject(op string, f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[op] = append(s.faults[op], &f)
}

// Heal removes all faults.
func (s *Server) Heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.faults)
}

func (s *Server) nextFault(op string) *Fault {
	for _, key := range []string{op, Any} {
		if queue := s.faults[key]; len(queue) > 0 {
			if queue[0].Times--; queue[0].Times == 0 {
				s.faults[key] = queue[1:]
			}
			return queue[0]
		}
	}
	return nil
}

func (s *Server) suffer(r *request, f *Fault) reply {
	switch {
	case f.Before != nil:
		s.mu.Unlock()
		f.Before()
		s.mu.Lock()
		s.advance()
		return s.route(r)
	case f.PowerFails:
		r.noPower = &reply{status: http.StatusServiceUnavailable, retryAfter: "10", body: cmp.Or(f.Body, "No rack controller can reach the BMC.")}
		if f.Status != 0 {
			*r.noPower = f.reply()
		}
		return s.route(r)
	case f.Lands && f.Late > 0:
		r.due = time.Now().Add(f.Late)
		s.late = append(s.late, r)
	case f.Lands:
		s.route(r)
	}
	return f.reply()
}

func (f *Fault) reply() reply {
	answer := reply{status: f.Status, body: f.Body}
	if f.RetryAfter > 0 {
		answer.retryAfter = strconv.Itoa(f.RetryAfter)
	}
	return answer
}

// land serves the late requests whose time has come.
func (s *Server) land() {
	for {
		i := slices.IndexFunc(s.late, func(r *request) bool { return !time.Now().Before(r.due) })
		if i < 0 {
			return
		}
		r := s.late[i]
		s.late = slices.Delete(s.late, i, i+1)
		s.route(r)
	}
}
