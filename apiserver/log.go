package apiserver

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// maxBacklog bounds the lines that are gathered in memory for one reader.
const maxBacklog = 100_000

// logQuery is the options of the log route, under Juju's names.
type logQuery struct {
	url.Values
	backlog, maxLines int
	level             loggo.Level
}

func parseLogQuery(values url.Values) (logQuery, error) {
	q := logQuery{Values: values}
	var errBacklog, errMax error
	q.backlog, errBacklog = strconv.Atoi(cmp.Or(q.Get("backlog"), "0"))
	q.maxLines, errMax = strconv.Atoi(cmp.Or(q.Get("maxLines"), "0"))
	if errBacklog != nil || errMax != nil || q.backlog < 0 || q.maxLines < 0 || q.backlog > maxBacklog {
		return q, fault.New(errors.NotValid, "the number of lines must be from 0 to %d; replay the log to see more", maxBacklog)
	}
	var ok bool
	if q.level, ok = loggo.ParseLevel(cmp.Or(q.Get("level"), "TRACE")); !ok {
		return q, fault.New(errors.NotValid, "%.50q is not a log level; use TRACE, DEBUG, INFO, WARNING or ERROR", q.Get("level"))
	}
	for _, name := range []string{"replay", "noTail"} {
		if _, err := strconv.ParseBool(cmp.Or(q.Get(name), "false")); err != nil {
			return q, fault.New(errors.NotValid, "%s cannot be %.50q; use true or false", name, q.Get(name))
		}
	}
	for _, name := range []string{"startTime", "includeLabel", "excludeLabel", "includeLabels", "excludeLabels"} {
		if err := refuse(name, q.Get(name) != ""); err != nil {
			return q, err
		}
	}
	return q, checkPatterns(slices.Concat(q.Values["includeEntity"], q.Values["excludeEntity"]))
}

func (q logQuery) flag(name string) bool {
	set, _ := strconv.ParseBool(q.Get(name))
	return set
}

func (q logQuery) matches(r params.LogRecord) bool {
	entity := func(pattern string) bool {
		ok, _ := path.Match(pattern, r.Entity)
		return ok
	}
	module := func(name string) bool { return r.Module == name || strings.HasPrefix(r.Module, name+".") }
	passes := func(kind string, match func(string) bool) bool {
		include := q.Values["include"+kind]
		return (len(include) == 0 || slices.ContainsFunc(include, match)) && !slices.ContainsFunc(q.Values["exclude"+kind], match)
	}
	level, _ := loggo.ParseLevel(r.Level)
	return level >= q.level && passes("Entity", entity) && passes("Module", module)
}

// serveLog streams a model's log over a websocket.
func (s *server) serveLog(w http.ResponseWriter, r *http.Request) error {
	q, err := parseLogQuery(r.URL.Query())
	if err != nil {
		return err
	}
	log, err := await(r.Context(), &s.Sources.Logs, r.PathValue("uuid"), "the model's log")
	if err != nil {
		return err
	}
	ws, err := upgrade(w, r)
	if err != nil {
		return nil // The upgrader has answered.
	}
	ctx, cancel := context.WithCancel(r.Context())
	readerDone := make(chan struct{})
	go func() {
		// The client says nothing; reading answers its pings and sees it leave.
		defer close(readerDone)
		defer cancel()
		for {
			if _, _, err := ws.NextReader(); err != nil {
				return
			}
		}
	}()
	context.AfterFunc(ctx, func() { ws.Close() })

	err = ws.WriteJSON(params.None{})
	if err == nil {
		err = s.streamLog(ctx, r.PathValue("uuid"), log, q, ws.WriteJSON)
	}
	if err == nil || errors.Is(err, errEnough) || errors.Is(err, fault.ModelNotFound) {
		_ = ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Now().Add(holdFor))
	}
	cancel()
	<-readerDone
	return nil
}

const errEnough = errors.ConstError("as many lines as were asked for")

func (s *server) streamLog(ctx context.Context, modelUUID string, log *state.Log, q logQuery, write func(any) error) error {
	sent := 0
	send := func(r params.LogRecord) error {
		if err := write(r); err != nil {
			return err
		}
		if sent++; sent == q.maxLines {
			return errEnough
		}
		return nil
	}
	var from int64
	to, grown := log.End()
	if !q.flag("replay") {
		from = to
		if err := sendBacklog(ctx, log, to, q, send); err != nil {
			return err
		}
	}
	for {
		for record, err := range log.Read(ctx, from, to, false) {
			if err == nil && q.matches(record) {
				err = send(record)
			}
			if err != nil {
				return err
			}
		}
		if q.flag("noTail") {
			return nil
		}
		select {
		case <-grown:
		case <-ctx.Done():
			return ctx.Err()
		}
		// The log also signals when it is closed; go on with its successor.
		var err error
		if log, err = s.nextLog(ctx, modelUUID); err != nil {
			return err
		}
		from = to
		to, grown = log.End()
	}
}

// nextLog waits out any outage, and fails only if the model has gone.
func (s *server) nextLog(ctx context.Context, modelUUID string) (*state.Log, error) {
	for {
		log, err := persist(ctx, func() (*state.Log, error) {
			if _, err := s.entry(ctx, modelUUID); err != nil {
				return nil, err
			}
			if log, ok := s.Sources.Logs.Get(modelUUID); ok && !log.Closed() {
				return log, nil
			}
			return nil, fault.TryAgain
		})
		if !errors.Is(err, fault.TryAgain) {
			return log, err
		}
	}
}

func sendBacklog(ctx context.Context, log *state.Log, end int64, q logQuery, send func(params.LogRecord) error) error {
	var newestFirst []params.LogRecord
	for record, err := range log.Read(ctx, 0, end, true) {
		if err != nil {
			return err
		}
		if len(newestFirst) == q.backlog {
			break
		}
		if q.matches(record) {
			newestFirst = append(newestFirst, record)
		}
	}
	for _, record := range slices.Backward(newestFirst) {
		if err := send(record); err != nil {
			return err
		}
	}
	return nil
}
