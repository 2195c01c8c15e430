// Package clients tests Nightlearn inside the real coding agents, against a scripted model.
// It installs them, and so runs only with the build tag clients.
package clients
