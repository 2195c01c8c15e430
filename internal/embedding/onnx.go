//go:build cgo

package embedding

import (
	"errors"
	"fmt"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/nightlearn/nightlearn/internal/vector"
)

var errNoCompiler error

// loading guards the runtime's one environment for the process.
var loading sync.Mutex

// loadONNX opens a session. With 1 for threads, it runs on its caller's; with 0, on all cores.
func loadONNX(library, modelFile string, threads int) (loaded network, err error) {
	loading.Lock()
	defer loading.Unlock()
	if !ort.IsInitialized() {
		ort.SetSharedLibraryPath(library)
		if err := ort.InitializeEnvironment(); err != nil {
			return network{}, fmt.Errorf("load ONNX Runtime from %s: %w", library, err)
		}
	}

	options, err := ort.NewSessionOptions()
	if err != nil {
		return network{}, err
	}
	defer func() { err = errors.Join(err, options.Destroy()) }()

	if err := options.SetIntraOpNumThreads(threads); err != nil {
		return network{}, err
	}
	session, err := ort.NewDynamicAdvancedSession(modelFile,
		[]string{"input_ids", "attention_mask", "token_type_ids"}, []string{"last_hidden_state"}, options)
	if err != nil {
		return network{}, fmt.Errorf("open %s: %w", modelFile, err)
	}

	infer := func(ids, mask []int64, rows, columns int) ([]float32, error) {
		return run(session, ids, mask, rows, columns)
	}
	return network{infer: infer, release: session.Destroy}, nil
}

func run(session *ort.DynamicAdvancedSession, ids, mask []int64, rows, columns int) (states []float32, err error) {
	var tensors []ort.Value
	defer func() {
		for _, tensor := range tensors {
			err = errors.Join(err, tensor.Destroy())
		}
	}()

	for _, input := range [][]int64{ids, mask, make([]int64, len(ids))} {
		tensor, err := ort.NewTensor(ort.NewShape(int64(rows), int64(columns)), input)
		if err != nil {
			return nil, err
		}
		tensors = append(tensors, tensor)
	}

	states = make([]float32, len(ids)*vector.Dimensions)
	output, err := ort.NewTensor(ort.NewShape(int64(rows), int64(columns), vector.Dimensions), states)
	if err != nil {
		return nil, err
	}
	tensors = append(tensors, output)
	return states, session.Run(tensors[:3], tensors[3:])
}
