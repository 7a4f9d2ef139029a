// Package mongod finds, installs and runs the MongoDB server.
//
// It knows mongod as a program, not as a database: initiating the replica set
// and making users is left to package state, which first logs in as __system
// with the replica set's key.
package mongod
