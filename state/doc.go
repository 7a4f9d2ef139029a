// Package state holds Reeve's records, the rules for changing them, and their
// storage in MongoDB.
//
// Records belong to a [Scope]: the controller's, or one model's. A scope keeps
// them in memory as immutable snapshots ([Controller], [Model]), which any
// goroutine may read without blocking. The maps and slices in a record are
// shared between snapshots, and must never be changed in place.
//
// A change is a function of a transaction ([ControllerTx], [ModelTx]) that
// does no I/O. The scope's writer applies waiting changes in order and stores
// them as one MongoDB transaction. Only then do their callers get an answer,
// readers the new snapshot, and watchers a signal. If storing fails, the writer
// ends; its successor loads the scope afresh, behind a new epoch that no late
// commit can pass.
package state
