// Package report defines the data model: sessions, states, snapshots, problems and gaps. It does no I/O.
package report
