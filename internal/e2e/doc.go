// Package e2e tests the whole from outside, on real services, so that no stage can be left unwired.
package e2e
