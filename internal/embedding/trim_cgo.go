//go:build cgo

package embedding

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// trimNativeHeap returns what the runtime has freed to the system. glibc would otherwise keep it for later.
func trimNativeHeap() { C.trim() }
