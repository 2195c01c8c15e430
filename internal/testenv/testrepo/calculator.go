package testrepo

import (
	"fmt"
	"testing"
)

// Solve is a shell command that does any task of a Calculator: it writes the code that each test in the folder asks for.
const Solve = `for test in tests/test_times*.sh; do n=${test#tests/test_times}; n=${n%.sh}; echo "echo \$(($n * \$1))" > times$n.sh; done`

// Calculator makes a repository of shell scripts, whose tests take milliseconds and are run by `sh check.sh`.
// After the first, each of its commits adds a script and the test for it.
func Calculator(t testing.TB, commits int) *Repository {
	t.Helper()

	r := New(t, Files{"check.sh": `for test in tests/test_*.sh; do sh "$test" || { echo "FAIL: $test"; exit 1; }; done` + "\n"})
	for n := 2; n < 2+commits; n++ {
		r.Commit(fmt.Sprint("Multiply by ", n), Files{
			fmt.Sprintf("times%d.sh", n):            fmt.Sprintf("echo $((%d * $1))\n", n),
			fmt.Sprintf("tests/test_times%d.sh", n): fmt.Sprintf("test_times%[1]d() { [ \"$(sh times%[1]d.sh 10)\" = %[1]d0 ]; }\ntest_times%[1]d\n", n),
		})
	}
	return r
}
