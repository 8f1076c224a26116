//go:build cgo

package embed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/skillreg/skillreg/internal/platform/provision"
	"github.com/skillreg/skillreg/internal/search/embed/bertgraph"
)

const hasCgo = true

// runtimePackages must be no older than the API that the Go binding asks for.
var runtimePackages = provision.Env{Name: "onnxruntime", Specs: []string{"onnxruntime-cpp=1.24.2=*cpu*"}}

// runtimeMu guards the binding's environment, of which a process has one.
var runtimeMu sync.Mutex

func loadRuntime(ctx context.Context, cache provision.Cache, library string) error {
	if library == "" {
		prefix, err := cache.Install(ctx, runtimePackages)
		if err != nil {
			return err
		}
		library = filepath.Join(prefix, "lib", "libonnxruntime.so")
		if runtime.GOOS == "darwin" {
			library = filepath.Join(prefix, "lib", "libonnxruntime.dylib")
		}
	}
	runtimeMu.Lock()
	defer runtimeMu.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	ort.SetSharedLibraryPath(library)
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("load ONNX Runtime 1.24 or later from %s: %w", library, err)
	}
	return ort.DisableTelemetry()
}

// network is a loaded encoder.
type network struct {
	mu      sync.RWMutex // keeps close from freeing the session under a run
	session *ort.DynamicAdvancedSession
	inputs  []string
}

// blueprint is what ONNX Runtime loads: a file of weights and, unless the graph
// in that file is to be run, a serialised graph of our own that points into it.
type blueprint struct {
	weights string
	graph   []byte
}

func newBlueprint(files modelFiles) (b blueprint, err error) {
	if files.config.path == "" && files.weights.sha256 != miniLMInt8.sha256 {
		return blueprint{weights: files.weights.path}, nil
	}
	// ONNX Runtime refuses weights behind a link that leaves their folder,
	// which is how Hugging Face's own cache keeps them.
	if b.weights, err = filepath.EvalSymlinks(files.weights.path); err != nil {
		return b, err
	}
	if files.config.path != "" {
		b.graph, err = bertgraph.Build(files.config.path, b.weights)
	} else {
		b.graph, err = bertgraph.Rebuild(b.weights, miniLMLayers, miniLMHeads)
	}
	return b, err
}

func openNetwork(b blueprint, threads int) (*network, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer options.Destroy() //nolint:errcheck // fails only when called twice
	// The first thread is the caller's. Any other must stop spinning when a run
	// ends, or it would take a core from Postgres.
	// Memory patterns are kept for each input length, and would only pile up.
	err = errors.Join(options.SetIntraOpNumThreads(threads), options.SetInterOpNumThreads(1), options.SetMemPattern(false),
		options.AddSessionConfigEntry("session.force_spinning_stop", "1"))
	if err != nil {
		return nil, err
	}
	if b.graph != nil {
		return openBuilt(b, options)
	}

	// Asking for names loads the model, so skip the costly part of that.
	if err := options.SetGraphOptimizationLevel(ort.GraphOptimizationLevelDisableAll); err != nil {
		return nil, err
	}
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(b.weights, options)
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 || len(outputs) == 0 {
		return nil, errors.New("the model has no input or no output")
	}
	n := &network{}
	for _, input := range inputs {
		if !slices.Contains([]string{"input_ids", "attention_mask", "token_type_ids"}, input.Name) {
			return nil, fmt.Errorf("the model wants an input %q, so it is no BERT-style encoder", input.Name)
		}
		n.inputs = append(n.inputs, input.Name)
	}
	// A model that pools for itself may also project, so its own vector comes first.
	output := max(0, slices.IndexFunc(outputs, func(o ort.InputOutputInfo) bool { return o.Name == "sentence_embedding" }))
	if err := options.SetGraphOptimizationLevel(ort.GraphOptimizationLevelEnableAll); err != nil {
		return nil, err
	}
	n.session, err = ort.NewDynamicAdvancedSession(b.weights, n.inputs, []string{outputs[output].Name}, options)
	return n, err
}

// openBuilt runs a graph of our own over the weights.
func openBuilt(b blueprint, options *ort.SessionOptions) (*network, error) {
	err := options.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", filepath.Dir(b.weights))
	if err != nil {
		return nil, err
	}
	n := &network{inputs: []string{bertgraph.Input}}
	n.session, err = ort.NewDynamicAdvancedSessionWithONNXData(b.graph, n.inputs, []string{bertgraph.Output}, options)
	return n, err
}

// run returns the pooled vector of one text's tokens, at no particular length.
func (n *network) run(tokens []int64, firstToken bool) ([]float32, error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.session == nil {
		return nil, errors.New("the embedder is closed")
	}
	values := make([]ort.Value, len(n.inputs)+1)
	defer func() {
		for _, v := range values {
			if v != nil {
				_ = v.Destroy() // fails only when called twice
			}
		}
	}()
	inputs, outputs := values[:len(n.inputs)], values[len(n.inputs):]
	for i, name := range n.inputs {
		data := tokens
		switch name {
		case "attention_mask":
			data = slices.Repeat([]int64{1}, len(tokens))
		case "token_type_ids":
			data = make([]int64, len(tokens))
		}
		tensor, err := ort.NewTensor(ort.NewShape(1, int64(len(data))), data)
		if err != nil {
			return nil, err
		}
		inputs[i] = tensor
	}
	if err := n.session.Run(inputs, outputs); err != nil {
		return nil, err
	}
	states, ok := outputs[0].(*ort.Tensor[float32])
	if !ok || len(states.GetShape()) < 2 {
		return nil, errors.New("the model's output is not float32 vectors")
	}
	shape := states.GetShape()
	return pool(states.GetData(), int(shape[len(shape)-1]), firstToken), nil
}

// pool sums where a mean is meant, as the two point the same way.
func pool(states []float32, width int, firstToken bool) []float32 {
	vector := slices.Clone(states[:width])
	if firstToken {
		return vector
	}
	for row := range slices.Chunk(states[width:], width) {
		for i, x := range row {
			vector[i] += x
		}
	}
	return vector
}

func (n *network) close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	session := n.session
	if session == nil {
		return nil
	}
	n.session = nil
	return session.Destroy()
}
