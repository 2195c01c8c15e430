package embedding

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/vector"
)

// The reference tokens and vectors are those of the Python sentence-transformers package, on PyTorch.
func TestTheModelMatchesItsReference(t *testing.T) {
	embedder, err := Open(t.Context(), config.Embedding{Embedder: "model"}, os.Stderr)
	require.NoError(t, err)
	file, err := os.ReadFile("testdata/reference.jsonl")
	require.NoError(t, err)
	wanted := map[string][]float32{}
	var texts []string
	for line := range strings.Lines(string(file)) {
		var reference struct {
			Text   string
			Tokens []int64
			Vector []float32
		}
		require.NoError(t, json.Unmarshal([]byte(line), &reference))
		assert.Equal(t, reference.Tokens, embedder.(*miniLM).tokenizer.Encode(reference.Text), reference.Text)
		texts = append(texts, reference.Text)
		wanted[reference.Text] = reference.Vector
	}

	vectors, err := embedder.(*miniLM).vectors(t.Context(), append(texts, "bad \xff\x00 bytes"))
	require.NoError(t, err)
	for text, reference := range wanted {
		assert.InDeltaSlice(t, reference, vectors[text], 1e-4, text)
	}
}

func TestTheLexicalEmbedderTakesAnyScript(t *testing.T) {
	for _, texts := range [][]string{
		{"fix the failing login tests", "Login test fails", "upgrade a dependency"},
		{"修复登录页面的错误", "登录页面有错误", "更新依赖版本"},
		{"исправить тесты входа", "тест входа падает", "обновить зависимости"},
		{"แก้ไขหน้าเข้าสู่ระบบ", "หน้าเข้าสู่ระบบพัง", "อัปเดตไลบรารี"},
	} {
		v, err := Lexical{}.Embed(t.Context(), texts)
		require.NoError(t, err)
		assert.Greater(t, vector.Dot(v[texts[0]], v[texts[1]]), 0.2+vector.Dot(v[texts[0]], v[texts[2]]), texts[0])
	}
}

func TestTextsThatTheModelCannotReadAreToldApart(t *testing.T) {
	embedder, err := Open(t.Context(), config.Embedding{Embedder: "model"}, io.Discard)
	require.NoError(t, err)

	for _, texts := range [][]string{
		{"蜂蜜蛋糕", "蜂蜜蛋糕配方", "橡胶轮胎"}, {"修复登录错误", "修复登录超时", "优化缓存速度"},
		{"ログインのテストをなおして", "ログインのテストをなおす", "キャッシュをはやくする"},
		{"исправить тесты входа", "исправь тесты для входа", "обновить зависимости"},
	} {
		v, err := embedder.Embed(t.Context(), texts)
		require.NoError(t, err)
		assert.Greater(t, vector.Dot(v[texts[0]], v[texts[1]]), 0.5, texts[1])
		assert.Less(t, vector.Dot(v[texts[0]], v[texts[2]]), 0.3, texts[2])
	}
}

func TestFetchRetriesAndChecksAPinnedFile(t *testing.T) {
	file := hubFile{"org/model", strings.Repeat("c", 40), "onnx/m.onnx", fmt.Sprintf("%x", sha256.Sum256([]byte("weights")))}
	var requests atomic.Int32
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch n := requests.Add(1); {
		case !strings.HasSuffix(r.URL.Path, "/resolve/"+file.revision+"/onnx/m.onnx"):
			http.NotFound(w, r)
		case n == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 2:
			w.Header().Set("Content-Length", "7")
			fmt.Fprint(w, "wei")
		case strings.HasPrefix(r.URL.Path, "/org/model/"):
			fmt.Fprint(w, "weights")
		default:
			fmt.Fprint(w, "tampered")
		}
	}))
	defer hub.Close()

	home := t.TempDir()
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": home, "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "", "HF_TOKEN": ""} {
		t.Setenv(name, value)
	}

	for range 2 {
		path, err := fetch(t.Context(), file, 0, io.Discard)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(home, "hub", "models--org--model", "snapshots", file.revision, "onnx", "m.onnx"), path)
		assert.EqualValues(t, 3, requests.Load(), "it is downloaded once, at the third attempt")
	}

	absent := file
	absent.name = "absent"
	_, err := fetch(t.Context(), absent, 0, io.Discard)
	require.ErrorContains(t, err, "404")
	assert.EqualValues(t, 4, requests.Load(), "a refusal is final")

	file.repository = "org/other"
	_, err = fetch(t.Context(), file, 0, io.Discard)
	require.ErrorContains(t, err, "and should have "+file.sha256)

	t.Setenv("HF_HUB_OFFLINE", "1")
	embedder, err := Open(t.Context(), config.Embedding{Embedder: "auto"}, io.Discard)
	require.NoError(t, err)
	assert.Equal(t, Lexical{}, embedder)
	_, err = Open(t.Context(), config.Embedding{Embedder: "model"}, io.Discard)
	require.ErrorContains(t, err, "HF_HUB_OFFLINE is set")
}
