// Package wire holds the types that the API sends and receives, and does no I/O.
// Package client has an alias of each, so a program that uses the client need not import this one.
package wire
