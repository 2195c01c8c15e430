package topic_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/run/topic"
)

// The labels are those of sklearn.cluster.HDBSCAN(min_cluster_size=8), on five random blobs and scattered noise.
func TestClustersMatchScikitLearn(t *testing.T) {
	file, err := os.ReadFile("testdata/scikit-learn.json")
	require.NoError(t, err)
	var reference struct {
		Points [][]float32
		Labels []int
	}
	require.NoError(t, json.Unmarshal(file, &reference))
	wanted := map[int][]int{}
	for point, label := range reference.Labels {
		if label >= 0 {
			wanted[label] = append(wanted[label], point)
		}
	}

	clusters, err := topic.Cluster(t.Context(), reference.Points, 8)
	require.NoError(t, err)
	require.Len(t, clusters, len(wanted))
	for _, cluster := range clusters {
		assert.ElementsMatch(t, wanted[reference.Labels[cluster[len(cluster)/2]]], cluster)
	}
}

func TestIdenticalPointsFormNoCluster(t *testing.T) {
	points := make([][]float32, 40)
	for i := range points {
		points[i] = []float32{1, 0}
	}
	clusters, err := topic.Cluster(t.Context(), points, 8)
	require.NoError(t, err)
	assert.Empty(t, clusters)
}
