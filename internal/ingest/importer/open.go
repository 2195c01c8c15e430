// Package importer reads runs from files as people have them. It detects the format, and forgives how a file was saved.
package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/klauspost/compress/zstd"
)

// sniffBytes is how much of a file's start its format is told from.
const sniffBytes = 256 << 10

// A Zstandard file says how much memory it needs. The `zstd` program also stops at this much.
const maxWindow = 128 << 20

const maxLayers = 3

// Open undoes compression, and reads the text in the encoding that its byte order mark names, else in UTF-8.
func Open(r io.Reader) (*bufio.Reader, error) { return open(r, maxLayers) }

func open(r io.Reader, layers int) (*bufio.Reader, error) {
	if layers < 0 {
		return nil, fmt.Errorf("the file is compressed more than %d times over", maxLayers)
	}

	in := bufio.NewReaderSize(r, sniffBytes)
	switch start := head(in, 4); {
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
		return open(unzipped, layers-1)
	case bytes.HasPrefix(start, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		// With a concurrency of one it starts no goroutines, and needs no closing.
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, fmt.Errorf("broken Zstandard: %w", err)
		}
		return open(unpacked, layers-1)
	default:
		return bufio.NewReaderSize(text.NewReader(in), sniffBytes), nil
	}
}

// head returns up to n bytes without consuming them. An error in reading shows again when the content is read.
func head(in *bufio.Reader, n int) []byte {
	start, _ := in.Peek(n)
	return start
}
