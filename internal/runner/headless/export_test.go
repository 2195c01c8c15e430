package headless

// ReadByteByByte reads what an agent printed, in the smallest possible pieces.
func ReadByteByByte(a Agent, output string) Result {
	events := newStream(a.preset, 0, func(int64) {})
	for _, b := range []byte(output) {
		if _, err := events.Write([]byte{b}); err != nil {
			panic(err)
		}
	}
	return events.result()
}
