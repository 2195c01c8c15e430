package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestATokenWorksUntilItIsRevoked(t *testing.T) {
	pool := testdb.Open(t)
	p := pool.Project("p")
	token := testdb.Must(access.CreateToken(access.WithCaller(t.Context(), access.ServerCaller), p, wire.NewToken{Name: "ci", Scopes: []wire.Scope{wire.ScopeRead}}))(t)

	caller, known, err := access.Authenticate(t.Context(), pool, token.Secret)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, false, false}, []bool{known, caller.May("p", wire.ScopeRead), caller.May("p", wire.ScopeCurate), caller.May("q", wire.ScopeRead)})

	testdb.Must(access.RevokeToken(t.Context(), p, token.ID))(t)
	_, known, err = access.Authenticate(t.Context(), pool, token.Secret)
	require.NoError(t, err)
	assert.False(t, known)
}
